//! The paired, episode-clustered comparison of two arms.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// With fewer episodes, even all of them agreeing has a chance above 2.5% when there is no effect.
const FEWEST_TELLING: usize = 6;
/// The interval has been calibrated from this many episodes up.
const FEWEST_PLANNED: usize = 10;

/// One task, tried in both arms.
#[derive(Clone, Debug, Deserialize)]
pub struct Pair<E> {
    /// Tasks of one episode are not independent of each other.
    pub episode: E,
    /// Whether the baseline succeeded.
    pub baseline: bool,
    /// Whether the candidate did.
    pub candidate: bool,
}

/// How much more often the candidate succeeds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The mean over episodes of candidate less baseline. `None` with no episode.
    pub difference: Option<f64>,
    /// Its 95% interval.
    pub interval: [f64; 2],
    /// The episodes.
    pub episodes: usize,
    /// The pairs in them.
    pub pairs: usize,
}

impl Comparison {
    /// Whether the interval is wholly above zero.
    pub fn is_gain(&self) -> bool {
        self.interval[0] > 0.0
    }

    /// Whether it is wholly below.
    pub fn is_loss(&self) -> bool {
        self.interval[1] < 0.0
    }
}

/// A t interval on the episodes' mean differences.
pub fn compare<E: Ord>(pairs: impl IntoIterator<Item = Pair<E>>) -> Comparison {
    let mut episodes = BTreeMap::<E, (f64, usize)>::new();
    for Pair { episode, baseline, candidate } in pairs {
        let (sum, count) = episodes.entry(episode).or_default();
        (*sum, *count) = (*sum + f64::from(i8::from(candidate) - i8::from(baseline)), *count + 1);
    }
    let means = Vec::from_iter(episodes.values().map(|&(sum, count)| sum / count as f64));
    let difference = (!means.is_empty()).then(|| means.iter().sum::<f64>() / means.len() as f64);
    Comparison {
        difference,
        interval: difference.map_or([-1.0, 1.0], |mean| interval(&means, mean)),
        episodes: means.len(),
        pairs: episodes.values().map(|(_, count)| count).sum(),
    }
}

fn interval(means: &[f64], mean: f64) -> [f64; 2] {
    let count = means.len() as f64;
    let [low, high] = if means.iter().all(|it| *it == means[0]) {
        // Clopper and Pearson's least share of episodes that are like these. The rest could be
        // as bad, or as good, as an episode can be.
        let share = 0.025_f64.powf(1.0 / count);
        [share * mean - (1.0 - share), share * mean + (1.0 - share)]
    } else {
        let variance = means.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let half = quantile(0.975, means.len() - 1) * (variance / count).sqrt();
        [(mean - half).max(-1.0), (mean + half).min(1.0)]
    };
    if means.len() < FEWEST_TELLING { [low.min(0.0), high.max(0.0)] } else { [low, high] }
}

/// How many episodes show a gain of `effect` four times out of five. It assumes the noisiest
/// usual case: one task an episode, and arms that succeed independently, about half the time.
pub fn episodes_needed(effect: f64) -> Option<usize> {
    let variance = (0.01..=1.0).contains(&effect).then(|| (1.0 - effect * effect) / 2.0)?;
    // It aims at 90%, since few episodes with three possible values are far from normal.
    let wanted = |count: usize| {
        (quantile(0.975, count - 1) + quantile(0.9, count - 1)).powi(2) * variance / effect.powi(2)
    };
    let least = (wanted(usize::MAX) as usize).max(FEWEST_PLANNED);
    (least..).find(|&count| count as f64 >= wanted(count))
}

fn quantile(share: f64, freedom: usize) -> f64 {
    // Past this it no longer changes in the third decimal, and takes ever longer to find.
    StudentsT::new(0.0, 1.0, freedom.min(5000) as f64)
        .map_or(f64::INFINITY, |it| it.inverse_cdf(share))
}
