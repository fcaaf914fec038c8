//! Exact counts over runs, by group.

mod board;
mod rate;
mod score;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashMapExt};
use heeded_receipts::named_enum;
use serde::Serialize;

use crate::Standing;
pub use board::Scoreboard;
pub use rate::Rate;
pub(crate) use rate::{Clustered, Quantiles, Tally};
pub use score::{Funnel, Metric, Score};

named_enum! {
    /// What runs can be grouped by.
    pub enum Dimension {
        /// The agent.
        Agent = "agent",
        /// Its version.
        Version = "version",
        /// The kind of task.
        Class = "class",
        /// A delivered lesson. A run counts under each of its lessons.
        Lesson = "lesson",
        /// The day on which it was declared, in UTC.
        Day = "day",
    }
}

/// The metrics of a project's declared runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// What they are grouped by.
    pub by: Vec<Dimension>,
    /// The groups, in order.
    pub groups: Vec<Group>,
}

/// The metrics of some runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// What they have in common. `None` is a value that was not given.
    #[serde(flatten)]
    pub key: BTreeMap<Dimension, Option<String>>,
    /// How many they are.
    pub runs: u64,
    /// How many have each standing.
    pub standings: BTreeMap<Standing, u64>,
    /// How far memory came in them.
    pub funnel: Funnel,
    /// Each metric.
    pub metrics: BTreeMap<Metric, Rate>,
}

/// Adds up scores, one at a time.
pub(crate) struct Totals {
    by: Vec<Dimension>,
    episodes: HashMap<Box<str>, u32>,
    groups: HashMap<Vec<Option<String>>, Total>,
}

#[derive(Default)]
struct Total {
    standings: BTreeMap<Standing, u64>,
    funnel: Funnel,
    rates: [Clustered; Metric::ALL.len()],
}

impl Totals {
    pub(crate) fn new(by: &[Dimension]) -> Self {
        Self { by: by.to_vec(), episodes: HashMap::new(), groups: HashMap::new() }
    }

    pub(crate) fn add(&mut self, score: &Score) {
        let next = self.episodes.len() as u32;
        let episode = *self.episodes.entry(score.episode.as_str().into()).or_insert(next);
        let by_lesson = self.by.contains(&Dimension::Lesson) && !score.lessons.is_empty();
        let lessons =
            if by_lesson { Vec::from_iter(score.lessons.keys().map(Some)) } else { vec![None] };
        for lesson in lessons {
            let value = |dimension: &Dimension| match dimension {
                Dimension::Agent => Some(score.agent.clone()),
                Dimension::Version => score.version.clone(),
                Dimension::Class => score.class.clone(),
                Dimension::Lesson => lesson.cloned(),
                Dimension::Day => Some(score.at.strftime("%Y-%m-%d").to_string()),
            };
            let total = self.groups.entry(self.by.iter().map(value).collect()).or_default();
            *total.standings.entry(score.standing).or_default() += 1;
            total.funnel.add(score);
            for (rate, metric) in total.rates.iter_mut().zip(Metric::ALL) {
                rate.add(
                    episode,
                    score.tally(metric, lesson),
                    score.standing == Standing::Disputed,
                );
            }
        }
    }

    pub(crate) fn finish(self) -> Metrics {
        let mut quantiles = Quantiles::default();
        let group = |(key, total): (Vec<_>, Total)| Group {
            key: self.by.iter().copied().zip(key).collect(),
            runs: total.standings.values().sum(),
            standings: total.standings,
            funnel: total.funnel,
            metrics: Metric::ALL
                .into_iter()
                .zip(total.rates.map(|it| it.rate(&mut quantiles)))
                .collect(),
        };
        let groups = BTreeMap::from_iter(self.groups).into_iter().map(group).collect();
        Metrics { by: self.by, groups }
    }
}

impl Metrics {
    /// One row for each metric of each group. A name that a spreadsheet would run gets a `'` in front.
    pub fn to_csv(&self) -> String {
        const COLUMNS: [&str; 9] = [
            "metric",
            "numerator",
            "denominator",
            "unknown",
            "disputed",
            "episodes",
            "rate",
            "low",
            "high",
        ];
        let share = |value: Option<f64>| value.map(|it| format!("{it:.6}")).unwrap_or_default();
        // Writing to memory cannot fail.
        let mut table = csv::Writer::from_writer(Vec::new());
        let _ = table.write_record(self.by.iter().map(|it| it.as_str()).chain(COLUMNS));
        for group in &self.groups {
            for (metric, it) in &group.metrics {
                let names = self.by.iter().map(|by| {
                    heeded_receipts::spreadsheet_safe(group.name(*by).unwrap_or_default())
                });
                let counts = [it.numerator, it.denominator, it.unknown, it.disputed, it.episodes];
                let shares =
                    [it.rate, it.interval.map(|[low, _]| low), it.interval.map(|[_, high]| high)];
                let row = names.chain([metric.to_string()]).chain(counts.map(|it| it.to_string()));
                let _ = table.write_record(row.chain(shares.map(share)));
            }
        }
        String::from_utf8_lossy(&table.into_inner().unwrap_or_default()).into_owned()
    }
}

impl Group {
    /// Its value in one dimension.
    pub fn name(&self, dimension: Dimension) -> Option<&str> {
        self.key.get(&dimension)?.as_deref()
    }
}
