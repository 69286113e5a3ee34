//! The names that tools give to files.

use super::*;

#[test]
fn a_tools_name_for_a_file_becomes_the_repositorys() {
    let exists = |path: &RepoPath| ["a.py", "web/a.py", "web/src/b.ts", "lib/c.rs"].contains(&&*path.text());
    for (named, cwd, expected) in [
        ("/r/web/a.py", "", "web/a.py"),
        ("/r/web/../a.py", "web", "a.py"),
        ("a.py", "web", "web/a.py"),
        ("./src/b.ts", "web", "web/src/b.ts"),
        ("../a.py", "web", "a.py"),
        ("lib/c.rs", "lib", "lib/c.rs"),
        ("generated.ts", "web", "web/generated.ts"),
        ("../../a.py", "web", "../../a.py"),
        ("/root/a.py", "", "/root/a.py"),
        ("", "web", "."),
    ] {
        assert_eq!(locate(&named.into(), "/r", &cwd.into(), exists).text(), expected, "{named} in {cwd}");
    }
}

#[test]
fn a_name_that_no_file_can_have_is_not_followed() {
    let named = RepoPath::from(format!("/r/{}", "a/".repeat(PATH_BYTES)));
    assert_eq!(locate(&named, "/r", &"".into(), |_| true), named);
}

#[test]
fn a_windows_tool_names_files_in_its_own_ways() {
    let found = |named: &str| locate(&named.into(), r"C:\r", &"web".into(), |_| true).to_string();
    for named in [r"C:\r\web\src\a.ts", "c:/r/web/src/a.ts", "/C:/r/web/src/a.ts", r".\src\a.ts"] {
        assert_eq!(found(named), "web/src/a.ts", "{named}");
    }
    assert_eq!(found(r"D:\a.ts"), r"D:\a.ts");
}
