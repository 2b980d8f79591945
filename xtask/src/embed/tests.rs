use super::*;

#[test]
fn only_chain_exec_may_bring_a_runtime_and_none_may_bring_solana() {
    let verdicts = |tree| EMBEDDINGS.map(|it| it.check_packages(tree).is_ok());
    assert_eq!(verdicts("policy v0.1.0\nserde v1.0.0"), [true; 4]);
    assert_eq!(verdicts("policy v0.1.0\ntokio v1.0.0"), [false, false, true, true]);
    assert_eq!(verdicts("policy v0.1.0\nsolana-hash v3.0.0"), [false, false, false, true]);
    assert_eq!(verdicts("runtime v0.1.0\naxum v1.0.0"), [true, true, true, false]);
}
