use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Calls the last of a chain of manifests with these configs and one parameter, `a`.
fn render(configs: &[&Value], arguments: Value) -> Value {
    let (mut builder, mut executor) = (builder(), "echo".to_owned());
    for (index, config) in configs.iter().enumerate() {
        let manifest =
            json!({"executor": executor, "config": config, "parameters": [{"name": "a"}]});
        executor = format!("link{index}");
        builder = builder.builtin(format!("{executor}.yaml"), manifest.to_string());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(call(&builder.build(), &executor, arguments)).unwrap()
}

fn config() -> impl Strategy<Value = Value> {
    let map =
        |values| prop::collection::btree_map("[xyz]", values, 0..3).prop_map(Value::from_iter);
    let leaf = prop_oneof![
        any::<u8>().prop_map(Value::from),
        prop::collection::vec(any::<u8>(), 0..3).prop_map(Value::from),
    ];
    map(leaf.prop_recursive(3, 12, 3, map).boxed())
}

/// The pointers of everything in `value` that is not a map.
fn leaves(value: &Value, at: &str) -> Vec<String> {
    match value.as_object() {
        Some(map) => map.iter().flat_map(|(key, it)| leaves(it, &format!("{at}/{key}"))).collect(),
        None => vec![at.to_owned()],
    }
}

fn tricky_text() -> impl Strategy<Value = String> {
    let parts = ["{", "}", "$", "a", "{a}", "${CITY}", ":-", "é", "\"", " "];
    prop::collection::vec(prop::sample::select(parts.to_vec()), 0..8).prop_map(|it| it.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_child_wins_and_its_parent_fills_the_rest(parent in config(), child in config()) {
        let merged = render(&[&parent, &child], json!({}));
        let own = leaves(&child, "");
        let is_overridden = |at: &String| {
            child.pointer(at).is_some() || own.iter().any(|leaf| at.starts_with(leaf))
        };
        let inherited: Vec<_> = leaves(&parent, "").into_iter().filter(|at| !is_overridden(at)).collect();

        prop_assert!(own.iter().all(|at| merged.pointer(at) == child.pointer(at)));
        prop_assert!(inherited.iter().all(|at| merged.pointer(at) == parent.pointer(at)));
        prop_assert_eq!(leaves(&merged, "").len(), own.len() + inherited.len());
    }

    #[test]
    fn an_argument_is_never_read_as_a_template(text in tricky_text(), argument in tricky_text()) {
        let config = json!({"it": text.replace('$', "") + "|{a}|${CITY}"});
        let marked = render(&[&config], json!({"a": "@"}));
        let expected = marked["it"].as_str().unwrap().replace('@', &argument);
        prop_assert_eq!(render(&[&config], json!({"a": argument})), json!({"it": expected}));
    }
}
