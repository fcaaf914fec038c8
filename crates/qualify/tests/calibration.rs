//! The interval's error rates, by seeded simulation. `--nocapture` prints them.
#![cfg(test)]

use heeded_qualify::{Pair, compare, episodes_needed};

/// How often the interval is wholly above zero. An episode has its own difficulty and, with
/// `spread`, its own effect, which its tasks share.
fn gains(experiments: u32, episodes: usize, tasks: usize, effect: f64, spread: f64) -> f64 {
    let mut random = fastrand::Rng::with_seed(7);
    let mut experiment = || {
        let mut pairs = Vec::with_capacity(episodes * tasks);
        for episode in 0..episodes {
            let gap = effect + spread * (2.0 * random.f64() - 1.0);
            let middle = 0.5 + (random.f64() - 0.5) * (1.0 - gap.abs()) * f64::from(spread > 0.0);
            for _ in 0..random.usize(1..=tasks) {
                pairs.push(Pair {
                    episode,
                    baseline: random.f64() < middle - gap / 2.0,
                    candidate: random.f64() < middle + gap / 2.0,
                });
            }
        }
        compare(pairs).is_gain()
    };
    (0..experiments).filter(|_| experiment()).count() as f64 / f64::from(experiments)
}

#[test]
fn with_no_effect_few_intervals_are_above_zero() {
    for episodes in [10, 30, 100] {
        for (tasks, spread) in [(1, 0.0), (6, 0.1), (6, 0.8)] {
            let share = gains(20_000, episodes, tasks, 0.0, spread);
            println!(
                "no effect, {episodes} episodes of up to {tasks} tasks, spread {spread}: {:.2}%",
                100.0 * share
            );
            assert!(share <= 0.035);
        }
    }
}

#[test]
fn at_the_planned_size_a_true_effect_is_mostly_shown() {
    for effect in [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7] {
        let episodes = episodes_needed(effect).unwrap();
        for (tasks, spread) in [(1, 0.0), (6, 0.3)] {
            let power = gains(2000, episodes, tasks, effect, spread);
            println!(
                "effect {effect}, {episodes} episodes of up to {tasks} tasks, spread {spread}: {:.1}%",
                100.0 * power
            );
            assert!(power >= 0.8);
        }
    }
}

#[test]
fn agreement_among_few_episodes_proves_nothing() {
    let all = |episodes, wins: usize, of: usize| {
        compare((0..episodes * of).map(|at| Pair {
            episode: at / of,
            baseline: false,
            candidate: at % of < wins,
        }))
    };
    assert!(!all(3, 1, 1).is_gain() && !all(5, 100, 100).is_gain() && all(6, 1, 1).is_gain());
    assert!(!all(10, 1, 4).is_gain(), "one bad episode in the next few would outweigh them");
    let [low, high] = all(10, 0, 1).interval;
    assert!(low < 0.0 && high > 0.0, "ties do not show that there is no effect");
    let nearly = (0..12).map(|at| Pair { episode: at / 4, baseline: false, candidate: at > 0 });
    assert!(!compare(nearly).is_gain());
}

#[test]
fn the_interval_is_students() {
    // Seven wins, two ties and a loss: mean .6, standard error .2211, t(9) = 2.262.
    let pairs =
        (0..10).map(|episode| Pair { episode, baseline: episode == 9, candidate: episode < 7 });
    assert!((compare(pairs).interval[0] - 0.0998).abs() < 1e-4);
}
