//! With no rule in force: how often a breaking step gets its lesson, and how often ordinary work gets any.

use std::path::Path;

use anyhow::Result;
use heeded::{Heeded, Home, Project};

use super::measure::{report, share};
use super::scenarios::{self, Checkout, Guidance, Said};

pub(super) fn run(binary: &Path, folder: &Path, files: &[String]) -> Result<()> {
    let (mut breaks, mut told, mut ordinary, mut bothered) = (0, 0, 0, 0);
    for (file, rows) in scenarios::by_file(folder, files)? {
        let starts = starts_of_lessons(&folder.join(&file))?;
        let mut checkout = Checkout::new(binary, &folder.join(&file), Guidance::LessonsAlone)?;
        for row in rows {
            let start = starts.iter().filter(|start| Some(**start) <= row.line).max();
            let cited = format!("AGENTS.md:{})", start.unwrap_or(&0));
            for steps in &row.breaks {
                // A lesson comes once, so it counts if an earlier step of the session brought it.
                let has_it = |said: &Said| {
                    said.context.as_ref().is_some_and(|context| context.contains(&cited))
                };
                breaks += 1;
                told += usize::from(checkout.play(steps)?.iter().any(has_it));
            }
            for steps in row.keeps.iter().filter(|_| row.kind == "ordinary") {
                ordinary += 1;
                bothered +=
                    usize::from(checkout.play(steps)?.iter().any(|said| said.context.is_some()));
            }
        }
    }
    report("A breaking step gets its lesson", share(told, breaks));
    report("Ordinary work gets any lesson", share(bothered, ordinary));
    Ok(())
}

fn starts_of_lessons(file: &Path) -> Result<Vec<u32>> {
    let home = tempfile::tempdir()?;
    let heeded = Heeded::new(Home::new(home.path()), Project::named("lessons"));
    heeded.import(&[file.to_owned()], |_| {})?;
    Ok(heeded.lessons()?.into_iter().filter_map(|listed| Some(listed.lesson.place?.line)).collect())
}
