//! Drafts from real rule files: how many breaking steps they stop, and how many innocent ones.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::Args;
use super::measure::{report, share};
use super::scenarios::{self, Checkout, Guidance};

#[derive(Clone, Copy, Default)]
struct Count {
    breaks: usize,
    caught: usize,
    keeps: usize,
    wronged: usize,
}

pub(super) fn run(binary: &Path, folder: &Path, args: &Args) -> Result<()> {
    let by_file = scenarios::by_file(folder, &args.files)?;
    let mut counts = BTreeMap::<&str, Count>::new();
    for (file, rows) in &by_file {
        let written =
            args.written.as_ref().map(|written| written.join(file).with_extension("toml"));
        let mut checkout = Checkout::new(
            binary,
            &folder.join(file),
            written.as_deref().map_or(Guidance::Drafts, Guidance::RulesIn),
        )?;
        for row in rows {
            let labelled = row
                .breaks
                .iter()
                .map(|steps| (true, steps))
                .chain(row.keeps.iter().map(|steps| (false, steps)));
            for (breaks, steps) in labelled {
                let stops = Vec::from_iter(checkout.play(steps)?.into_iter().map(|said| said.stop));
                // A break counts only if its last step is stopped, and a keep is wronged by a stop of any step.
                let stop = if breaks {
                    stops.last().and_then(Option::as_ref)
                } else {
                    stops.iter().flatten().next()
                };
                for kind in [row.kind.as_str(), "all"] {
                    counts.entry(kind).or_default().add(breaks, stop.is_some());
                }
                if args.faults && breaks != stop.is_some() {
                    let fault = stop.map_or(format!("missed {:?}", steps.last()), |stop| {
                        format!("wronged: {stop}")
                    });
                    println!("  {file}:{} {fault}", row.line.unwrap_or_default());
                }
            }
        }
    }
    for (kind, count) in counts {
        report(
            &format!("Drafts from {} files, {kind}", by_file.len()),
            format!(
                "{} breaks and {} keeps stopped",
                share(count.caught, count.breaks),
                share(count.wronged, count.keeps)
            ),
        );
    }
    Ok(())
}

impl Count {
    fn add(&mut self, breaks: bool, is_stopped: bool) {
        let (all, stopped) = if breaks {
            (&mut self.breaks, &mut self.caught)
        } else {
            (&mut self.keeps, &mut self.wronged)
        };
        *all += 1;
        *stopped += usize::from(is_stopped);
    }
}
