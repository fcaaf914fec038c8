//! What must hold, whenever the workers were killed.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;
use heeded::guard::{Dispatched, Server, parse_any_rules, parse_rules};
use heeded::learned::{MeasureKind, State};
use heeded::recovery::Recovery;
use heeded::{AgentHandle, Grants, Heeded, Home};

use super::worker::Scene;
use crate::files;

const GATE: &str = "[[rule]]\nid = 'gate'\nruns = 'git commit'\nneeds = 'make check'\ndeny = true";

/// All that one store has acknowledged.
#[derive(Default)]
pub(super) struct Model {
    lessons: BTreeSet<String>,
    asked: Vec<String>,
    calls: Vec<String>,
    revoked: Vec<String>,
}

impl Model {
    /// Starts again with a new store.
    pub(super) fn begin(scene: &Scene) -> Result<Self> {
        let _ = fs::remove_dir_all(scene.path(""));
        files::copy(&scene.0.join("home"), &scene.path("home"))?;
        let owner = scene.owner_of("home")?;
        owner.register(
            &Server { timeout_ms: 100, ..Server::hosted("bank") },
            &[r#"{"name":"pay","inputSchema":{}}"#.parse()?],
        )?;
        owner
            .enforce(&parse_rules("[[rule]]\nid = 'ask'\ntool = 'bank__pay'\napproval = true")?)?;
        owner.enforce_any(&parse_any_rules(GATE)?, &[])?;
        fs::write(scene.path("token"), owner.add_agent(&"clerk".parse()?, &Grants::default())?)?;
        fs::write(scene.path("effects"), "")?;
        owner.back_up(&scene.path("backup"))?;
        Ok(Self::default())
    }

    pub(super) fn check(
        &mut self,
        scene: &Scene,
        said: &str,
        rng: &mut Rng,
        count: &mut dyn FnMut(&str),
    ) -> Result<()> {
        // A line without its end was being written.
        for line in said
            .split_inclusive('\n')
            .filter_map(|it| it.strip_suffix('\n'))
            .filter(|it| *it != "ready")
        {
            let (what, subject) = line.split_once(' ').unwrap_or((line, ""));
            count(&format!("acknowledged: {what}"));
            match what {
                "saved" => drop(self.lessons.insert(subject.into())),
                "asked" => self.asked.push(subject.into()),
                "ran" => self.calls.push(subject.into()),
                "revoked" => self.revoked.push(subject.into()),
                "backed-up" => fs::rename(subject, scene.path("backup"))?,
                _ => {}
            }
        }
        let owner = scene.owner_of("home")?;
        owner.verify()?;
        Home::new(scene.path("home")).snapshot(&scene.path("backup"), None)?;
        recover(scene, &owner, count)?;
        self.check_lessons(scene, &owner)?;
        self.check_authority(scene, &owner)?;
        check_session(scene, &owner)?;
        drop(owner);
        if rng.u8(0..4) == 0 {
            count("rounds with flipped bytes");
            check_flips(scene, rng)?;
        }
        Ok(())
    }

    /// A restore rolls lessons back, and keeps them in the store that it replaced.
    fn check_lessons(&mut self, scene: &Scene, owner: &Heeded) -> Result<()> {
        let ids = |it: &Heeded| {
            Ok::<_, anyhow::Error>(BTreeSet::from_iter(
                it.lessons()?.iter().map(|it| it.lesson.id.to_string()),
            ))
        };
        let (live, mut replaced) = (ids(owner)?, BTreeSet::new());
        for file in fs::read_dir(scene.path("home"))?
            .flatten()
            .filter(|it| it.path().extension().is_some_and(|it| it == "backup"))
        {
            fs::create_dir_all(scene.path("replaced"))?;
            fs::rename(file.path(), scene.path("replaced/ledger.db"))?;
            fs::copy(scene.path("home/key"), scene.path("replaced/key"))?;
            replaced.extend(ids(&scene.owner_of("replaced")?)?);
        }
        let lost =
            Vec::from_iter(self.lessons.difference(&live).filter(|it| !replaced.contains(*it)));
        ensure!(lost.is_empty(), "lessons were lost: {lost:?}");
        self.lessons.retain(|it| live.contains(it));
        Ok(())
    }

    fn check_authority(&self, scene: &Scene, owner: &Heeded) -> Result<()> {
        let rules = owner.measures(MeasureKind::Rule)?.rules;
        for id in &self.revoked {
            ensure!(
                rules
                    .iter()
                    .any(|it| it.measure.id.as_str() == id && it.measure.state == State::Revoked),
                "the rule {id} is no longer revoked"
            );
        }
        for hold in owner.holds()? {
            owner.settle_hold(&hold.id, true, "It may have.")?;
        }
        self.calls.iter().rev().take(50).try_for_each(|call| owner.why(call).map(drop))?;
        let agent = scene.agent_of("home")?;
        self.asked.iter().for_each(|name| drop(scene.pay(&agent, name)));
        let effects = fs::read_to_string(scene.path("effects"))?;
        ensure!(
            BTreeSet::from_iter(effects.lines()).len() == effects.lines().count(),
            "an effect was doubled"
        );
        Ok(())
    }
}

/// Whatever a kill has left of the session, it can be read and added to, and opens no gate.
fn check_session(scene: &Scene, owner: &Heeded) -> Result<()> {
    let call =
        |command| serde_json::json!({"tool_name": "Bash", "tool_input": {"command": command}});
    ensure!(
        !scene.hook("PreToolUse", call("touch a"))?.contains("deny"),
        "a harmless call is refused"
    );
    ensure!(
        scene.hook("PreToolUse", call("git commit -m a"))?.contains("deny"),
        "a gate has opened"
    );
    Ok(owner.why("long").map(drop)?)
}

/// Does what an owner would after a restore, checking that nothing runs before that.
fn recover(scene: &Scene, owner: &Heeded, count: &mut dyn FnMut(&str)) -> Result<()> {
    let refusal = |agent: &AgentHandle| {
        if let Dispatched::Refused(it) = scene.pay(agent, "probe") { it.code } else { "none" }
    };
    let agent = scene.agent_of("home")?;
    if owner.recovery()? == Recovery::Pending {
        count("restores that were left pending");
        ensure!(
            refusal(&agent) == "restore_pending" && owner.reconcile().is_err(),
            "a pending restore blocks nothing"
        );
        owner.restore(&scene.path("backup"), None)?;
    }
    if owner.recovery()? != Recovery::Clear {
        ensure!(refusal(&agent) == "reconcile_required", "a restore blocks nothing");
        ensure!(!owner.reconcile()?.history_lost, "the history was lost");
        owner.grant(&"clerk".parse()?, |it| *it = Grants::default())?;
        ensure!(refusal(&agent) == "denied", "a quarantined rule lets a write through");
        owner.mandate(MeasureKind::Rule, &"ask".parse()?)?;
    }
    Ok(())
}

/// On a copy of the home: a flipped byte in a backup is refused, and one in the store is survived.
fn check_flips(scene: &Scene, rng: &mut Rng) -> Result<()> {
    let mut flip = |from: &Path, to: &Path| {
        let mut bytes = fs::read(from)?;
        let at = rng.usize(..bytes.len());
        bytes[at] ^= 1 << rng.u8(0..8);
        fs::write(to, bytes)
    };
    let _ = fs::remove_dir_all(scene.path("copy"));
    files::copy(&scene.path("home"), &scene.path("copy"))?;
    let owner = scene.owner_of("copy")?;
    flip(&scene.path("backup"), &scene.path("flipped"))?;
    ensure!(owner.restore(&scene.path("flipped"), None).is_err(), "a damaged backup was restored");
    flip(&scene.store_file(), &scene.path("copy/ledger.db"))?;
    let is_damaged = owner.verify().is_err();
    // Only a free page can be damaged unnoticed.
    ensure!(
        is_damaged || owner.lessons()?.len() == scene.owner_of("home")?.lessons()?.len(),
        "damage went unnoticed"
    );
    ensure!(
        owner.restore(&scene.path("backup"), None)?.history_lost == is_damaged,
        "a damaged history was trusted"
    );
    ensure!(
        scene.agent_of("copy")?.capabilities().is_err() == is_damaged,
        "a token outlived its history"
    );
    Ok(owner.verify().map(drop)?)
}
