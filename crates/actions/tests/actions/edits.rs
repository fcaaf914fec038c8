//! The tools that are no shell.

use heeded_actions::{edit, patch, read, write};
use insta::assert_snapshot;

use crate::render::files;

#[test]
fn an_edit_adds_only_the_lines_that_are_new() {
    let action =
        edit("/p/./a.js", &[("keep\nold\nmoved", "keep\nkeep\nnew"), ("end", "moved\r\nend")]);
    assert_eq!(files(&action), [r#"Edit `/p/a.js` +["keep", "new"] -["old"]"#]);
}

#[test]
fn a_write_adds_every_line_and_cannot_know_what_it_removes() {
    let action = write("a/../$b", "one\n\ntwo\n");
    assert_eq!(files(&action), [r#"Replace `$b` +["one", "", "two"]"#]);
    assert_eq!(action.writes[0].removed, None);
}

#[test]
fn paths_are_tidied() {
    for (path, expected) in [
        ("./a//b/", "a/b"),
        ("a/../../b", "../b"),
        ("/../a", "/a"),
        ("~/../a", "~/../a"),
        (r"C:\p\..\a", "C:/a"),
        (".", ""),
    ] {
        assert_eq!(read(path).reads[0].path, expected);
    }
}

#[test]
fn a_patch_adds_updates_deletes_and_moves() {
    let text = "*** Begin Patch\n*** Add File: a\n+one\n++two\n*** Update File: ./b\n@@ fn b\n \
        *** Delete File: context\n-old\n-same\n+same\n+new\n*** End of File\n*** Delete File: c\n\
        *** Update File: d\n*** Move to: e\n@@\n+three\n*** End Patch\n";
    assert_snapshot!(files(&patch(text)).join("\n"), @r#"
    Replace `a` +["one", "+two"]
    Edit `b` +["new"] -["old"]
    Delete `c`
    Delete `d`
    Replace `e` +["three"]
    "#);
    assert_eq!(patch("+one").unknown.as_deref(), Some("its patch names no file"));
}
