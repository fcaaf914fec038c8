//! `heeded serve`

use std::io::{self, IsTerminal, Write};
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

use heeded_server::{Server, Settings};
use serde_json::json;

use crate::global::Global;
use crate::released;
use crate::screen::{Done, Screen};
use crate::show::{NOTICE, Paint, path, row};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The address to listen on. Beyond loopback, put a TLS proxy in front
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// The port, or 0 for a free one
    #[arg(long, value_name = "N", default_value_t = 7411)]
    port: u16,
    /// The URL that a proxy serves it under, such as https://heeded.example
    #[arg(long, value_name = "URL")]
    #[allow(rustdoc::bare_urls)]
    public_url: Option<String>,
    /// The largest request
    #[arg(long, value_name = "BYTES", default_value_t = 16 << 20)]
    max_body: usize,
    /// Requests a second for each token, with a burst of twice as many
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
}

pub(crate) fn run(args: Args, global: &Global, screen: &mut Screen) -> Done {
    let Args { bind, port, public_url, max_body, rate } = args;
    let settings = Settings {
        address: SocketAddr::new(bind, port),
        public_url,
        max_body_bytes: max_body,
        rate,
    };
    let (owner, home) = (global.owner()?, global.home_folder()?);
    owner.create_store()?;
    let folder = home.clone();
    let server = Server::new(owner, &settings, move |port, link| {
        // In a file, since a service's output goes to a log.
        if let Err(error) = heeded::recovery::write_private(
            &link_file(&folder, port),
            format!("{link}\n").as_bytes(),
        ) {
            let _ = writeln!(io::stderr(), "heeded: {error}");
        }
    })?
    .with_released_commands(released::answer);
    let (url, address) = (server.url(), server.address()?);
    let file = link_file(&home, address.port());
    let started = json!({ "url": url, "mcp": format!("{url}/mcp"), "address": address, "dashboard_link_file": file.to_string_lossy() });
    screen.show(&started, |_| {
        let mut lines = vec![
            format!("Serving on {address}. Ctrl-C stops it, once its calls have ended."),
            row("agents", format_args!("HEEDED_URL={url}, with HEEDED_TOKEN")),
            row("MCP", format_args!("{url}/mcp, with `Authorization: Bearer TOKEN`")),
            row("dashboard", format_args!("a one-time link is always in {}", path(&file))),
        ];
        lines.extend(io::stdout().is_terminal().then(|| row("", server.link())));
        let is_exposed = !bind.is_loopback() && !url.starts_with("https:");
        lines.extend(is_exposed.then(|| {
            Paint(NOTICE, "Tokens cross the network in the clear until a TLS proxy is in front.")
                .to_string()
        }));
        lines
    })?;
    screen.flush()?;
    let served = server.serve();
    let _ = std::fs::remove_file(file);
    Ok(served?)
}

fn link_file(home: &Path, port: u16) -> PathBuf {
    home.join(format!("dashboard-{port}.link"))
}
