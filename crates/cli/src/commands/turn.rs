//! `heeded turn`

use clap::builder::NonEmptyStringValueParser;
use heeded::{Error, Heeded, Packet, Question, Recall, Turn};
use serde::Serialize;

use super::recall::{self, Asking};
use crate::errand::Errand;
use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show::{self, row};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Names the turn. A retry keeps it, and gets the same recall
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    turn_id: String,
    /// Recall. Without this, only check the configuration and the question
    #[arg(long)]
    execute: bool,
    /// The turn's prompt, or `-` to read it from standard input [default: pinned lessons only]
    #[arg(allow_hyphen_values = true)]
    question: Option<String>,
    #[command(flatten)]
    asking: Asking,
}

#[derive(Serialize)]
struct Answer<T> {
    status: heeded::Status,
    replayed: bool,
    #[serde(flatten)]
    rest: T,
}

#[derive(Serialize)]
struct Previewed<'a> {
    lessons: [(); 0],
    packet: &'a Packet,
}

pub(crate) fn run(args: Args, global: &Global, screen: &mut Screen) -> Done {
    let question =
        args.question.as_deref().map_or(Ok(Question::unasked()), recall::read_question)?;
    Errand::Turn { id: args.turn_id, execute: args.execute, question: args.asking.refine(question) }
        .perform(global, screen)
}

pub(crate) fn take(
    service: &Heeded,
    (id, execute): (&str, bool),
    question: Question,
    heeded: &str,
    screen: &mut Screen,
) -> Done {
    let turn =
        if execute { service.turn(id, question) } else { service.preview_turn(id, question) }?;
    let mut delivered = |recall: &Recall, replayed: bool| {
        screen.show(&Answer { status: recall.packet.status, replayed, rest: recall }, |_| {
            let note = replayed.then(|| "This turn has already recalled. It got:\n".to_owned());
            note.into_iter().chain(recall::plain(recall, &[], heeded)).collect()
        })
    };
    match turn {
        Turn::Recalled(recall) => delivered(&recall, false),
        Turn::Replayed(recall) => delivered(&recall, true),
        Turn::Preview(packet) => {
            let rest = Previewed { lessons: [], packet: &packet };
            screen.show(&Answer { status: packet.status, replayed: false, rest }, |_| {
                vec![
                    "Nothing was recalled or stored.".into(),
                    row("status", show::status(&packet)),
                    show::next_step("add --execute to recall"),
                ]
            })
        }
        Turn::RuntimeUnavailable { cause, packet } => {
            let message = format!("nothing was recalled: {cause}");
            screen
                .fail_with_packet(Error::new("runtime_unavailable", message, cause.hint()), &packet)
        }
        _ => recall::switched_off(screen),
    }
}
