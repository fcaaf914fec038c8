//! The processes that are killed. Each prints a line only once the store has acknowledged the step.

use std::fs::{self, File};
use std::io::Write as _;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use heeded::guard::{Call, Dispatched, Effect, parse_rules};
use heeded::learned::MeasureKind;
use heeded::{AgentHandle, Heeded, Home, Project};
use heeded_hosts::{Host, answer_event};
use serde_json::{Value, json};

/// The folder in which it all happens.
pub(super) struct Scene(pub(super) PathBuf);

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(super) enum Role {
    Write,
    Dispatch,
    Hook,
    Activate,
    Backup,
    Restore,
    Rotate,
}

impl Scene {
    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.0.join("now").join(name)
    }

    pub(super) fn store_file(&self) -> PathBuf {
        self.path("home/ledger.db")
    }

    pub(super) fn owner_of(&self, home: &str) -> Result<Heeded> {
        Ok(Heeded::new(Home::new(self.path(home)), Project::around(&self.0)?))
    }

    pub(super) fn agent_of(&self, home: &str) -> Result<AgentHandle> {
        Ok(self.owner_of(home)?.agent(&fs::read_to_string(self.path("token"))?))
    }

    /// What a hook answers to one event of a long session, with a store that it opens for itself.
    pub(super) fn hook(&self, name: &str, mut event: Value) -> Result<String> {
        (event["hook_event_name"], event["session_id"], event["cwd"]) =
            (json!(name), json!("long"), json!(self.0));
        let agent = self.agent_of("home")?;
        let answer =
            answer_event(Host::ClaudeCode, event.to_string().as_bytes(), |_| agent.clone());
        answer.trouble.map_or(Ok(answer.output.unwrap_or_default()), |cause| Err(anyhow!(cause)))
    }

    /// A call that needs approval. Its effect is a line in a file, which no restore can take back.
    pub(super) fn pay(&self, agent: &AgentHandle, name: &str) -> Dispatched {
        agent.dispatch(Call::new("bank__pay", &format!(r#"{{"to":"{name}"}}"#)), |_| {
            let file = File::options().append(true).open(self.path("effects"));
            match file.and_then(|mut it| it.write_all(format!("{name}\n").as_bytes())) {
                Ok(()) => Effect::Answered("paid".into()),
                Err(cause) => Effect::Unknown(cause.to_string()),
            }
        })
    }
}

impl Role {
    pub(super) fn work(self, scene: &Scene, worker: u64) -> Result<()> {
        println!("ready");
        for step in 0.. {
            // A step may fail, as on a full disk or during a restore. It is then not acknowledged.
            if self.step(scene, &format!("n{worker}x{step}")).is_err() {
                std::thread::sleep(Duration::from_millis(2));
            }
        }
        Ok(())
    }

    fn step(self, scene: &Scene, name: &str) -> Result<()> {
        let owner = scene.owner_of("home")?;
        match self {
            Self::Write => {
                println!(
                    "saved {}",
                    owner.remember(&*format!("Mind the gap at {name}."))?.lesson.id
                );
                drop(owner);
                std::thread::sleep(Duration::from_millis(3));
            }
            Self::Dispatch => {
                let agent = scene.agent_of("home")?;
                if let Dispatched::Refused(waiting) = scene.pay(&agent, name) {
                    println!("asked {name}");
                    owner.approve(&waiting.approval.unwrap_or_default(), None)?;
                }
                if let Dispatched::Ran { call: Some(call), .. } = scene.pay(&agent, name) {
                    println!("ran {call}");
                }
            }
            Self::Hook => {
                let call = json!({"tool_name": "Bash", "tool_use_id": name, "tool_input": {"command": format!("touch {name}")}});
                let prompt = json!({"prompt": "mind the gap", "prompt_id": name});
                for (event, fields) in
                    [("UserPromptSubmit", &prompt), ("PreToolUse", &call), ("PostToolUse", &call)]
                {
                    scene.hook(event, fields.clone())?;
                }
                println!("hooked");
            }
            Self::Activate => {
                let learned = "cite-ticket".parse()?;
                owner.enforce(&parse_rules(&format!(
                    "[[rule]]\nid = '{name}'\ntool = 'shop__deploy'\ndeny = true"
                ))?)?;
                owner.revoke(MeasureKind::Rule, &name.parse()?)?;
                println!("revoked {name}");
                owner.suspend(MeasureKind::Rule, &learned)?;
                owner.activate(&learned, None)?;
                println!("activated");
            }
            Self::Backup => {
                println!("backed-up {}", owner.back_up(&scene.path(name))?.path.display())
            }
            Self::Restore => {
                owner.restore(&scene.path("backup"), None).map(|_| println!("restored"))?
            }
            Self::Rotate => owner.rotate_key(None).map(|_| println!("rotated"))?,
        }
        Ok(())
    }
}
