//! `heeded docs`

use std::path::PathBuf;

use heeded::agent::Request;
use heeded::documents::{
    self, Access, Documents, Facts, Location, Passage, Query, Retrieval, Source, SourceReport,
    SourceStatus, Synced,
};
use heeded::{Error, Token};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::caller::{Caller, ask};
use crate::global::{Global, working_folder};
use crate::progress::Bar;
use crate::screen::{Done, Screen};
use crate::show::{self, FAINT, NOTICE, Paint, STRONG, count, row, safe};

const SKIPS_SHOWN: usize = 10;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Register files, or a retriever's command after `--`, as a source. Again, it brings the source up to date
    Add(Box<Add>),
    /// Find cited passages, and keep what was delivered
    Search(Search),
    /// Show what an earlier search delivered
    Show { id: String },
    /// List the sources
    List,
    /// Remove a source and its passages
    Remove { source: Token },
    /// Erase one document from the store and its copies, and never deliver it again
    Forget { source: Token, document: String },
}

#[derive(clap::Args)]
pub(crate) struct Add {
    name: Token,
    /// Markdown, text or JSON Lines of {"id"?, "title"?, "text"}, or folders of those
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    paths: Vec<PathBuf>,
    /// Which state of the documents this is [default: for files, their digest]
    #[arg(long)]
    revision: Option<Token>,
    /// Whether the command sends the query off this machine
    #[arg(long, value_parser = ["local", "remote"], conflicts_with = "paths")]
    location: Option<String>,
    /// Only this agent may read it (repeatable) [default: as before, else all]
    #[arg(long = "agent", value_name = "NAME")]
    agents: Vec<Token>,
    /// Every agent may read it again
    #[arg(long, conflicts_with = "agents")]
    all_agents: bool,
    /// How long the command may take
    #[arg(long, value_name = "SECONDS", default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..=3600))]
    timeout: u64,
    /// For the documents that do not say where they hold
    #[arg(long, conflicts_with = "command")]
    jurisdiction: Option<String>,
    /// For those that do not say from when
    #[arg(long, value_name = "DATE", value_parser = instant, conflicts_with = "command")]
    valid_from: Option<Timestamp>,
    /// For those that do not say from when they no longer do
    #[arg(long, value_name = "DATE", value_parser = instant, conflicts_with = "command")]
    valid_until: Option<Timestamp>,
    #[arg(last = true, requires_all = ["revision", "location"])]
    command: Vec<String>,
}

#[derive(clap::Args)]
pub(crate) struct Search {
    /// Any text; nothing in it is an operator
    #[arg(allow_hyphen_values = true)]
    query: String,
    /// Ask only this source (repeatable)
    #[arg(long = "source", value_name = "NAME")]
    sources: Vec<Token>,
    /// Only what is known to hold there
    #[arg(long)]
    jurisdiction: Option<String>,
    /// Only what is known to hold then
    #[arg(long, value_name = "DATE", value_parser = instant)]
    as_of: Option<Timestamp>,
    /// At most this many, up to 50
    #[arg(long, value_name = "N", default_value_t = 5)]
    limit: usize,
}

fn instant(text: &str) -> Result<Timestamp, &'static str> {
    Facts::instant(text).ok_or("give a date, or a time with an offset")
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    let service = || global.owner();
    match command {
        Command::Add(args) => add(*args, global, screen),
        Command::Search(args) => {
            let mut query = Query::new(&args.query);
            (query.limit, query.jurisdiction, query.as_of) =
                (args.limit, args.jurisdiction, args.as_of);
            search(&global.caller()?, query, args.sources, screen)
        }
        Command::Show { id } => show_retrieval(&global.caller()?, id, screen),
        Command::List => {
            let sources = service()?.sources()?;
            screen.show(&json!({ "sources": sources }), |_| match &sources[..] {
                [] => vec![
                    "This project has no document sources.".into(),
                    show::next_step(format!("{} docs add handbook docs/", global.command_prefix())),
                ],
                sources => table(sources),
            })
        }
        Command::Remove { source } => screen.show(&service()?.remove_source(&source)?, |it| {
            vec![format!(
                "Removed {} and {}. What it has delivered stays on record.",
                show::id(&source),
                count(it.removed, "document")
            )]
        }),
        Command::Forget { source, document } => super::forget::report(
            Some(document.clone()),
            service()?.forget_document(&source, &document)?,
            global,
            screen,
        ),
    }
}

pub(crate) fn search(
    caller: &Caller,
    query: Query,
    sources: Vec<Token>,
    screen: &mut Screen,
) -> Done {
    let found = ask!(caller, Request::SearchDocuments { query, sources } => Retrieval)?;
    screen.show(&*found, retrieval)
}

pub(crate) fn show_retrieval(caller: &Caller, id: String, screen: &mut Screen) -> Done {
    screen.show(&*ask!(caller, Request::Retrieval { id } => Retrieval)?, story)
}

fn add(args: Add, global: &Global, screen: &mut Screen) -> Done {
    #[derive(Serialize)]
    struct Added {
        source: Source,
        #[serde(flatten)]
        synced: Synced,
    }
    let (service, facts) = (
        global.owner()?,
        Facts {
            jurisdiction: args.jurisdiction,
            valid_from: args.valid_from,
            valid_until: args.valid_until,
        },
    );
    if let Some(fault) = facts.fault() {
        return Err(Error::new("usage", fault, "mend that option").into());
    }
    // Bringing a source up to date must not widen it, or make it forget where it holds.
    let earlier = service.sources()?.into_iter().find(|it| it.name == args.name);
    let (earlier_agents, facts) = match earlier {
        Some(it) => (it.agents.filter(|_| !args.all_agents), facts.or(&it.defaults)),
        None => (None, facts),
    };
    let (access, documents) = match args.command.is_empty() {
        true => (Access::Embedded, documents::read(&args.paths, &facts).map_err(Error::from)?),
        false => (
            Access::Command { words: args.command, folder: working_folder()? },
            Documents::default(),
        ),
    };
    let revision = args
        .revision
        .map_or_else(|| format!("{:.12}", documents.digest().to_string()).parse(), Ok)
        .map_err(Error::from)?;
    let location =
        args.location.as_deref().and_then(Location::from_name).unwrap_or(Location::Local);
    let (mut source, mut bar) = (Source::new(args.name, revision, location, access), Bar::new());
    (source.agents, source.timeout_ms) = (
        (!args.agents.is_empty()).then(|| args.agents.into_iter().collect()).or(earlier_agents),
        args.timeout * 1000,
    );
    source.defaults = facts;
    let synced = service.add_source(&source, &documents, move |it| bar.update(it))?;

    screen.show(&Added { source, synced }, |Added { source, synced }| {
        let mut lines = vec![format!(
            "Registered {} at revision {}, for {}.",
            show::id(&source.name),
            source.revision,
            readers(source)
        )];
        if source.access == Access::Embedded {
            let Synced { documents, passages, changed, removed, .. } = *synced;
            lines.push(format!(
                "  {} in {}: {changed} new or changed, {removed} removed",
                count(documents, "document"),
                count(passages, "passage")
            ));
        }
        lines.extend(
            synced
                .skipped
                .iter()
                .take(SKIPS_SHOWN)
                .map(|it| format!("  {}", Paint(NOTICE, format_args!("skipped {}", safe(it))))),
        );
        lines.extend(
            synced
                .skipped
                .len()
                .checked_sub(SKIPS_SHOWN + 1)
                .map(|more| format!("  and {} more, which --json lists", more + 1)),
        );
        lines.push(show::next_step(format!(
            "{} docs search \"your question\"",
            global.command_prefix()
        )));
        lines
    })
}

fn readers(source: &Source) -> String {
    source
        .agents
        .as_ref()
        .map_or("all agents".into(), |it| Vec::from_iter(it.iter().map(Token::as_str)).join(", "))
}

fn table(sources: &[Source]) -> Vec<String> {
    let cells = |it: &Source| {
        let access = match &it.access {
            Access::Command { words, .. } => words.join(" "),
            Access::Embedded => "embedded".into(),
            _ => "hosted".into(),
        };
        vec![
            it.name.to_string(),
            it.revision.to_string(),
            it.location.to_string(),
            readers(it),
            access,
        ]
    };
    let header = ["SOURCE", "REVISION", "LOCATION", "FOR", "ACCESS"].map(String::from).to_vec();
    show::table(&Vec::from_iter([header].into_iter().chain(sources.iter().map(cells))))
}

pub(crate) fn story(it: &Retrieval) -> Vec<String> {
    let asker = it.agent.as_ref().map_or("the owner", Token::as_str);
    let asked = [
        row("query", show::indented(&it.query.query, 13)),
        row("asked", format_args!("{} by {asker}\n", show::time(it.at))),
    ];
    asked.into_iter().chain(retrieval(it)).collect()
}

fn retrieval(it: &Retrieval) -> Vec<String> {
    let none = if it.sources.is_empty() {
        "There is no source to search.\n"
    } else if it.status == SourceStatus::Unavailable {
        "No source could be searched.\n"
    } else {
        "No passage matches.\n"
    };
    let mut lines =
        show::or_else((1..).zip(&it.passages).map(|(rank, it)| passage(rank, it)), none);
    lines.push(format!("{} {}  {}", Paint(STRONG, "Retrieval"), show::id(&it.id), it.status));
    lines.extend(it.sources.iter().filter_map(trouble));
    lines
}

fn passage(rank: usize, it: &Passage) -> String {
    let Facts { jurisdiction, valid_from, valid_until } = &it.facts;
    let time = |at: &Timestamp| show::time(*at).replace(" 00:00:00 UTC", "");
    let place = jurisdiction.as_deref().map_or("jurisdiction unknown".into(), safe);
    let period =
        valid_from.as_ref().map_or("validity unknown".into(), |it| format!("from {}", time(it)));
    let end = valid_until.as_ref().map(|it| format!(", until {}", time(it))).unwrap_or_default();
    let cited =
        format!("{}  version {}  {place}  {period}{end}", safe(&it.id()), safe(&it.version));
    let text = String::from_iter(
        it.text.lines().map(|line| format!("    | {}", safe(line)).trim_end().to_owned() + "\n"),
    );
    format!(
        "{rank:>2}. {}  {}\n{text}    {}\n",
        Paint(STRONG, safe(&it.title)),
        safe(&it.locator),
        Paint(FAINT, cited)
    )
}

fn trouble(it: &SourceReport) -> Option<String> {
    let dropped = [(it.foreign, "foreign"), (it.malformed, "malformed"), (it.withheld, "withheld")]
        .into_iter()
        .filter(|(count, _)| *count > 0);
    let causes = Vec::from_iter(
        it.cause
            .iter()
            .map(|it| safe(it).into_owned())
            .chain(dropped.map(|(count, what)| format!("{count} {what}"))),
    );
    let said = [it.status.to_string()].into_iter().chain(causes.iter().cloned());
    (it.status != SourceStatus::Complete || !causes.is_empty())
        .then(|| row(it.source.as_str(), Paint(NOTICE, Vec::from_iter(said).join("; "))))
}
