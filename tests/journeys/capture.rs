//! `heeded capture`. The commands' own tests are in `crates/capture`.

use insta::assert_snapshot;

use crate::sandbox::{BINARY, Sandbox, succeeded, text_of};

#[test]
fn a_saved_capture_is_outlined_and_read_with_every_digit() {
    let sandbox = Sandbox::new();
    sandbox.write("order.json", r#"{"id":8123456789012345677,"price":2.50}"#);
    let binary = std::fs::canonicalize(BINARY).unwrap();
    assert_snapshot!(
        sandbox.run(&["capture", "save", "order.json"]).replace(binary.to_str().unwrap(), "heeded")
    );

    let command = text_of(&sandbox.json(&["capture", "save", "order.json"])["read_command"]);
    let content = |more| {
        let output =
            sandbox.program("sh").args(["-c", &format!("{command} {more}")]).output().unwrap();
        text_of(&succeeded(&output)["content"])
    };
    assert_snapshot!(content("--list") + &content("--select /price --select /id"), @r#"
    {"schema_version":"context_capture_list_v1","roots":[{"pointer":"","type":"object","bytes":39,"count":2}],"children":[{"pointer":"/id","type":"number","bytes":19,"count":null},{"pointer":"/price","type":"number","bytes":4,"count":null}],"truncated":false}
    {"schema_version":"context_capture_selection_v1","selections":[{"pointer":"/id","value":8123456789012345677},{"pointer":"/price","value":2.50}]}
    "#);
    assert!(!sandbox.home().join("ledger.db").exists());
}
