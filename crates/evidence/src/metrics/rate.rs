//! A share, with an interval that allows for runs of one episode being alike.

use std::fmt;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// A share of something that was counted.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rate {
    /// What counts for it.
    pub numerator: u64,
    /// What it is out of.
    pub denominator: u64,
    /// What could not be judged.
    pub unknown: u64,
    /// What belongs to a disputed run.
    pub disputed: u64,
    /// The episodes that the denominator comes from.
    pub episodes: u64,
    /// The share. `None`, undefined, when the denominator is zero.
    pub rate: Option<f64>,
    /// Its 95% interval, clustered by episode.
    pub interval: Option<[f64; 2]>,
}

/// As `30.0% (95%: 18.2 to 45.1)`, or `undefined`.
impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rate.zip(self.interval) {
            Some((rate, [low, high])) => {
                write!(f, "{:.1}% (95%: {:.1} to {:.1})", 100.0 * rate, 100.0 * low, 100.0 * high)
            }
            None => f.write_str("nothing to count"),
        }
    }
}

/// One run's numerator, denominator and unknown count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tally(pub(crate) u32, pub(crate) u32, pub(crate) u32);

impl Tally {
    /// Counts answers. An unknown one is left out of the denominator.
    pub(crate) fn of_known(answers: impl IntoIterator<Item = Option<bool>>) -> Self {
        answers.into_iter().fold(
            Self::default(),
            |Self(yes, known, unknown), answer| match answer {
                Some(answer) => Self(yes + u32::from(answer), known + 1, unknown),
                None => Self(yes, known, unknown + 1),
            },
        )
    }

    /// Counts answers. An unknown one is in the denominator, and so counts against the share.
    pub(crate) fn of_all(answers: impl IntoIterator<Item = Option<bool>>) -> Self {
        let Self(yes, known, unknown) = Self::of_known(answers);
        Self(yes, known + unknown, unknown)
    }
}

/// Tallies, by episode.
#[derive(Default)]
pub(crate) struct Clustered {
    tallies: Vec<[u32; 3]>,
    unknown: u64,
    disputed: u64,
}

impl Clustered {
    pub(crate) fn add(
        &mut self,
        episode: u32,
        Tally(numerator, denominator, unknown): Tally,
        is_disputed: bool,
    ) {
        if denominator > 0 {
            self.tallies.push([episode, numerator, denominator]);
        }
        if is_disputed {
            self.disputed += u64::from(denominator.max(unknown));
        } else {
            self.unknown += u64::from(unknown);
        }
    }

    pub(crate) fn rate(mut self, quantiles: &mut Quantiles) -> Rate {
        self.tallies.sort_unstable_by_key(|[episode, ..]| *episode);
        let sum = |tallies: &[[u32; 3]], at: usize| {
            tallies.iter().map(|it| u64::from(it[at])).sum::<u64>()
        };
        let (numerator, denominator) = (sum(&self.tallies, 1), sum(&self.tallies, 2));
        let episodes = self.tallies.chunk_by(|a, b| a[0] == b[0]);
        let episodes = Vec::from_iter(episodes.map(|it| (sum(it, 1) as f64, sum(it, 2) as f64)));
        let rate = (denominator > 0).then(|| numerator as f64 / denominator as f64);
        Rate {
            numerator,
            denominator,
            unknown: self.unknown,
            disputed: self.disputed,
            episodes: episodes.len() as u64,
            rate,
            interval: rate.map(|rate| interval(rate, denominator as f64, &episodes, quantiles)),
        }
    }
}

/// Wilson's interval at the effective sample size, with Student's quantile for the episodes.
fn interval(rate: f64, count: f64, episodes: &[(f64, f64)], quantiles: &mut Quantiles) -> [f64; 2] {
    let Some(t) = quantiles.at(episodes.len() - 1) else { return [0.0, 1.0] };
    let (spread, groups) = (rate * (1.0 - rate), episodes.len() as f64);
    let squares: f64 = episodes.iter().map(|(yes, of)| (yes - rate * of).powi(2)).sum();
    let variance = squares * groups / (groups - 1.0) / count.powi(2);
    // When all agree, nothing shows that an episode is worth more than one observation.
    let least = count.powi(2) / episodes.iter().map(|(_, of)| of.powi(2)).sum::<f64>();
    let size =
        if spread == 0.0 { least } else { (spread / variance).clamp(least, count.max(least)) };
    let pull = t * t / size;
    let (centre, half) = (rate + pull / 2.0, (pull * spread + pull * pull / 4.0).sqrt());
    [
        ((centre - half) / (1.0 + pull)).clamp(0.0, rate),
        ((centre + half) / (1.0 + pull)).clamp(rate, 1.0),
    ]
}

/// Student's 97.5% quantiles, each worked out once.
#[derive(Default)]
pub(crate) struct Quantiles(HashMap<usize, Option<f64>>);

impl Quantiles {
    fn at(&mut self, freedom: usize) -> Option<f64> {
        // Past this it no longer changes in the third decimal, and takes ever longer to find.
        let freedom = freedom.min(5000);
        *self.0.entry(freedom).or_insert_with(|| {
            Some(StudentsT::new(0.0, 1.0, freedom as f64).ok()?.inverse_cdf(0.975))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate_of(episodes: impl Iterator<Item = (u32, u32)>, quantiles: &mut Quantiles) -> Rate {
        let mut all = Clustered::default();
        (0..).zip(episodes).for_each(|(at, (yes, of))| all.add(at, Tally(yes, of, 0), false));
        all.rate(quantiles)
    }

    #[test]
    fn repeating_an_episode_adds_no_certainty() {
        let quantiles = &mut Quantiles::default();
        let mut with_trials =
            |n| rate_of((0..20).map(|at| (at % 2 * n, n)), quantiles).interval.unwrap();
        let (once, often) = (with_trials(1), with_trials(50));
        assert!((once[0] - often[0]).abs() < 1e-9 && (once[1] - often[1]).abs() < 1e-9);
        assert_eq!(rate_of([(9, 9)].into_iter(), quantiles).interval, Some([0.0, 1.0]));
        assert_eq!(rate_of([(0, 0)].into_iter(), quantiles), Rate::default());
    }

    #[test]
    fn the_interval_covers_the_truth_when_episodes_differ() {
        let (mut random, quantiles) = (fastrand::Rng::with_seed(6), &mut Quantiles::default());
        for (episodes, power) in [(10, 1), (30, 1), (10, 4), (30, 4), (100, 9)] {
            let mut covers = || {
                let mut episode = || {
                    let chance = random.f64().powi(power);
                    ((0..4).map(|_| u32::from(random.f64() < chance)).sum(), 4)
                };
                let [low, high] =
                    rate_of((0..episodes).map(|_| episode()), quantiles).interval.unwrap();
                (low..=high).contains(&(1.0 / f64::from(power + 1)))
            };
            let covered = (0..2000).filter(|_| covers()).count();
            assert!(covered >= 1880, "{covered} of 2000, with {episodes} episodes");
        }
    }
}
