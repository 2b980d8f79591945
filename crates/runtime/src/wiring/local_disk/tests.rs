#[cfg(target_os = "linux")]
#[test]
fn the_innermost_mount_decides() {
    let mounts =
        "a:/ /mnt/my\\040share fuse.sshfs rw 0 0\nx /mnt/my\\040share/local fuse.mergerfs rw 0 0\n";
    let kind = |path: &str| super::remote_fuse(mounts, path.as_ref());
    assert_eq!(kind("/mnt/my share/state").as_deref(), Some("sshfs"));
    assert_eq!([kind("/mnt/my share/local/state"), kind("/mnt/my shares")], [None, None]);
}
