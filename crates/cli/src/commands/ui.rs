//! `heeded ui`

use heeded_dashboard::Dashboard;
use serde_json::json;

use crate::global::Global;
use crate::screen::{Done, Screen};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only print the link
    #[arg(long)]
    no_open: bool,
    /// The port on 127.0.0.1, unless another dashboard has it [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub(crate) fn run(args: &Args, global: &Global, screen: &mut Screen) -> Done {
    let dashboard = Dashboard::bind(global.owner()?, args.port.unwrap_or(0))?;
    let link = dashboard.link();
    screen.show(&json!({ "url": link }), |_| {
        vec![
            link.clone(),
            "This link signs one browser in, once; for another, run this again. Ctrl-C stops the dashboard.".into(),
        ]
    })?;
    screen.flush()?;
    if !args.no_open {
        // Without a browser, the printed link still works.
        let _ = open::that_detached(&link);
    }
    Ok(dashboard.serve()?)
}
