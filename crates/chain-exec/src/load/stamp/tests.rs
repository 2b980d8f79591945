use std::fs;

use super::{FEW_FILES, Look, PROJECT_TOOLS, Sources};

#[test]
fn other_files_make_a_look_slow_and_change_no_stamp() {
    let project = tempfile::tempdir().unwrap();
    let tools = project.path().join(PROJECT_TOOLS);
    fs::create_dir_all(&tools).unwrap();
    fs::write(tools.join("one.yaml"), "executor_id: subprocess").unwrap();
    let sources = Sources { project: Some(project.path().to_owned()), ..Sources::default() };
    let before = Look::at(&sources);

    (0..FEW_FILES).for_each(|it| fs::write(tools.join(format!("{it}.csv")), "").unwrap());
    let after = Look::at(&sources);
    assert!(before.was_quick && !after.was_quick);
    assert!(before.stamp == after.stamp);
}
