use super::*;

#[test]
fn a_check_fails_on_a_missing_or_stale_file_and_writes_nothing() {
    let folder = xshell::Shell::new().unwrap().create_temp_dir().unwrap();
    let run = |text: &str, check| update(folder.path(), &[("a/b.md", text.into())], check);

    assert!(run("old\n", true).is_err());
    run("old\n", false).unwrap();
    assert!(run("new\n", true).unwrap_err().to_string().contains("a/b.md"));
    run("old\n", true).unwrap();
}
