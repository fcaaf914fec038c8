//! A process group for an upstream server, so that whatever it has started ends with it.
//!
//! A group of its own no longer gets the signals that are sent to Heeded's, and Heeded may be killed
//! before it can end anything. So a small shell leads the group, and ends it once Heeded has gone.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// Only Heeded holds the shell's input, so `read` returns when Heeded ends, however it ends. The
/// server's input closes at the same moment, and the server is given `$1` seconds for each step.
const WATCH: &str = "
    trap '' HUP INT TERM TTIN TTOU
    read -r nothing
    sleep $1; kill -s TERM 0
    sleep $1; kill -s KILL 0
";

/// Dropping it kills every process in the group.
pub(super) struct Group {
    /// Until it has been waited for, no other group can be given its id.
    leader: Child,
}

impl Group {
    /// Makes a group, and has `command` start in it. `None` on a system that has no shell.
    pub(super) fn for_command(command: &mut Command, grace_seconds: u64) -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCH, "heeded-watch", &grace_seconds.to_string()]);
        shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let group = Self { leader: shell.current_dir("/").process_group(0).spawn().ok()? };
        command.process_group(group.id().as_raw_nonzero().get());
        Some(group)
    }

    /// Asks every process in it to end.
    pub(super) fn terminate(&self) {
        let _ = kill_process_group(self.id(), Signal::TERM);
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(self.id(), Signal::KILL);
        let _ = self.leader.wait();
    }
}
