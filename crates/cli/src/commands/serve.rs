//! `heeded serve` and `heeded store`

use std::io::{self, IsTerminal, Write};
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

use heeded::recovery::Original;
use heeded_server::{Server, Settings};
use serde_json::json;

use crate::errand;
use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show::{self, NOTICE, Paint, count, path, row};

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

#[derive(clap::Subcommand)]
pub(crate) enum Store {
    /// Move every project to PostgreSQL or to a folder, verify it there, and close it here
    Copy {
        /// A postgres:// URL of an empty database, or a home folder with no store
        #[arg(env = "HEEDED_NEW_STORE", hide_env_values = true)]
        to: String,
        /// Leave this store in use, as for a trial. The two then share nothing
        #[arg(long)]
        keep: bool,
    },
}

pub(crate) fn run(args: Args, global: &Global, screen: &mut Screen) -> Done {
    let Args { bind, port, public_url, max_body, rate } = args;
    let settings = Settings {
        address: SocketAddr::new(bind, port),
        public_url,
        max_body_bytes: max_body,
        rate,
    };
    let (owner, home) = (global.service()?, global.home_folder()?);
    owner.create_store()?;
    let folder = home.clone();
    let server = Server::bind(owner, &settings, errand::answer, move |port, link| {
        // In a file, since a service's output goes to a log.
        if let Err(error) = heeded::recovery::write_private(
            &link_file(&folder, port),
            format!("{link}\n").as_bytes(),
        ) {
            let _ = writeln!(io::stderr(), "heeded: {error}");
        }
    })?;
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

pub(crate) fn store(Store::Copy { to, keep }: Store, global: &Global, screen: &mut Screen) -> Done {
    let copied =
        global.service()?.copy_store(&to, if keep { Original::Kept } else { Original::Closed })?;
    screen.show(&copied, |it| {
        let original = match &it.backup {
            _ if keep => "This store stays in use. An approval or a revocation in one is not known in the other.".into(),
            Some(file) => format!("This store is closed, and kept as the backup {}.", path(file)),
            None => "This store is closed. Drop its database, which `forget` no longer reaches.".into(),
        };
        let next = match to.contains("://") {
            true => "set HEEDED_STORE to that URL. Other machines need the key too: `heeded key export`",
            false => "unset HEEDED_STORE, and use that folder as the home",
        };
        vec![format!("Copied {}, and verified every chain there.", count(it.records as usize, "record")), original, show::next_step(next)]
    })
}
