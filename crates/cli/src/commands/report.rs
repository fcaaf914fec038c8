//! `heeded report`

use heeded::evidence::{Dimension, Group, Metrics, Score};

use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show::{self, Paint, STRONG, safe};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Group by any of agent, version, class, lesson and day
    #[arg(long, value_name = "WHAT", value_delimiter = ',', default_value = "agent", value_parser = dimension)]
    by: Vec<Dimension>,
    /// Only this agent's runs
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only runs of this class
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

fn dimension(name: &str) -> Result<Dimension, &'static str> {
    Dimension::from_name(name).ok_or("expected agent, version, class, lesson or day")
}

pub(crate) fn run(args: &Args, global: &Global, screen: &mut Screen) -> Done {
    let wanted = |it: &Score| {
        args.agent.as_ref().is_none_or(|agent| *agent == it.agent)
            && (args.class.is_none() || args.class == it.class)
    };
    let metrics = global.owner()?.report(&args.by, wanted)?;
    if args.csv {
        return screen.print(&metrics.to_csv());
    }
    screen.show(&metrics, |metrics| match metrics.groups.as_slice() {
        [] if args.agent.is_some() || args.class.is_some() => vec![super::runs::NO_RUN_MATCHES.into()],
        [] => vec![super::runs::NO_RUNS.into(), show::next_step(format!("{} runs import FILE", global.command_prefix()))],
        groups => {
            let note = "Intervals are clustered by episode. Only an independent readback verifies a success.";
            groups.iter().flat_map(|it| group(metrics, it)).chain([note.into()]).collect()
        }
    })
}

fn group(metrics: &Metrics, group: &Group) -> Vec<String> {
    let names =
        metrics.by.iter().map(|&by| format!("{by} {}", safe(group.name(by).unwrap_or("(none)"))));
    let standings = group.standings.iter().map(|(standing, count)| format!("{count} {standing}"));
    let title = format!(
        "{}: {} ({})",
        Paint(STRONG, Vec::from_iter(names).join(", ")),
        show::count(group.runs as usize, "run"),
        Vec::from_iter(standings).join(", ")
    );
    let mut rows =
        vec![["METRIC", "COUNT", "UNKNOWN", "DISPUTED", "RATE"].map(String::from).to_vec()];
    rows.extend(group.metrics.iter().map(|(metric, it)| {
        let count = format!("{} of {}", it.numerator, it.denominator);
        vec![
            metric.to_string(),
            count,
            it.unknown.to_string(),
            it.disputed.to_string(),
            it.to_string(),
        ]
    }));
    let table = show::table(&rows).into_iter().map(|line| format!("  {line}"));
    [title].into_iter().chain(table).chain([String::new()]).collect()
}
