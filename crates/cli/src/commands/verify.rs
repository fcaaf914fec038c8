//! `heeded verify`

use serde_json::json;

use crate::args::Global;
use crate::screen::{Done, Screen};
use crate::show::count;

pub(crate) fn run(global: &Global, screen: &mut Screen) -> Done {
    let records = global.service()?.verify()?;
    screen.show(&json!({ "records": records }), |_| {
        vec![format!(
            "The store is intact. This project's chain has {}.",
            count(records as usize, "record")
        )]
    })
}
