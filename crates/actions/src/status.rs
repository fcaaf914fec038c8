//! Which of a line's commands are known to have succeeded, when a later one starts or the line ends well.

use heeded_receipts::action::Command;

/// The commands that have succeeded if the shell's status is 0 at this point of the line.
#[derive(Default)]
pub(crate) struct Successes {
    certain: Vec<usize>,
    /// Those that were certain for a while, each with the position of the last word of that while.
    doubted: Vec<(usize, usize)>,
}

impl Successes {
    /// A mark to [doubt](Self::doubt_since) back to.
    pub(crate) fn len(&self) -> usize {
        self.certain.len()
    }

    /// Adds a command that has just been read.
    pub(crate) fn add(&mut self, command: usize) {
        self.certain.push(command);
    }

    pub(crate) fn since(&self, mark: usize) -> &[usize] {
        self.certain.get(mark..).unwrap_or_default()
    }

    pub(crate) fn doubt_since(&mut self, mark: usize, position: usize) {
        let since = self.certain.drain(mark.min(self.certain.len())..);
        self.doubted.extend(since.map(|command| (command, position)));
    }

    /// Tells each command what its success is needed for. `positions` says where each one stands.
    pub(crate) fn mark(self, commands: &mut [Command], positions: &[usize]) {
        let mut in_order = positions.to_vec();
        in_order.sort_unstable();
        let standing_by = |position: usize| in_order.partition_point(|&other| other <= position);
        let to_the_end = self.certain.into_iter().map(|command| (command, usize::MAX));
        for (index, until) in self.doubted.into_iter().chain(to_the_end) {
            if let Some((command, &position)) = commands.get_mut(index).zip(positions.get(index)) {
                command.sets_status = until == usize::MAX;
                command.guards = standing_by(until).saturating_sub(standing_by(position));
            }
        }
    }
}
