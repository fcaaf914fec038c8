//! Where a command's input comes from, and where its output goes.

use brush_parser::ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as To, IoRedirect};
use heeded_receipts::action::Change;

use super::script::Script;
use crate::holes::OPAQUE;
use crate::limits::Reading;
use crate::reader::{Reader, Target};

/// The redirections of one command.
#[derive(Default)]
pub(super) struct Redirections {
    pub(super) input: Option<String>,
    files: Vec<Output>,
    /// Whether the standard output no longer goes to the pipe or substitution around the command.
    is_diverted: bool,
}

struct Output {
    /// It is located before the command runs, since the command may change the folder.
    path: String,
    change: Change,
    is_standard: bool,
}

impl Reader {
    pub(super) fn redirect(
        &mut self,
        script: &Script,
        redirect: &IoRedirect,
        all: &mut Redirections,
    ) -> Reading<()> {
        let (descriptor, kind, word) = match redirect {
            IoRedirect::File(descriptor, kind, To::Filename(word) | To::Duplicate(word)) => {
                (*descriptor, kind, word)
            }
            IoRedirect::OutputAndError(word, true) => (None, &Kind::Append, word),
            IoRedirect::OutputAndError(word, false) => (None, &Kind::Write, word),
            IoRedirect::HereString(descriptor, word) => {
                let text = self.expand_whole(script, script.word(&word.value))?;
                if descriptor.unwrap_or(0) == 0 {
                    all.input = Some(text);
                }
                return Ok(());
            }
            // The lexer gives the grammar no other kind.
            IoRedirect::File(..) | IoRedirect::HereDocument(..) => return Ok(()),
        };
        let path = self.expand_whole(script, script.word(&word.value))?;
        let is_standard = descriptor.unwrap_or(1) == 1;
        let is_descriptor = path == "-" || path.parse::<u32>().is_ok();
        let change = match kind {
            Kind::DuplicateInput => return Ok(()),
            Kind::DuplicateOutput if is_descriptor || descriptor.is_some() => {
                all.is_diverted |= is_standard;
                return Ok(());
            }
            Kind::Read => {
                let content = self.add_read(&path, false)?;
                if descriptor.unwrap_or(0) == 0 {
                    all.input = (path != "/dev/null").then_some(content);
                }
                return Ok(());
            }
            Kind::Append => Change::Append,
            Kind::ReadAndWrite => Change::Edit,
            Kind::Write | Kind::Clobber | Kind::DuplicateOutput => Change::Replace,
        };
        all.is_diverted |= is_standard;
        if !path.is_empty() {
            let path = self.locate(&path);
            self.spend(path.len())?;
            all.files.push(Output { path, change, is_standard });
        }
        Ok(())
    }

    /// Sends a command's output to its files, and returns what is left for a pipe.
    pub(super) fn deliver(
        &mut self,
        output: String,
        all: &Redirections,
        command: Option<usize>,
    ) -> Reading<String> {
        let unknown = OPAQUE.to_string();
        for file in &all.files {
            let text = if file.is_standard { &output } else { &unknown };
            self.add_write(Target::new(&file.path, file.change, command), text)?;
        }
        Ok(if all.is_diverted { String::new() } else { output })
    }
}
