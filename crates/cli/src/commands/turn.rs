//! `heeded turn`

use clap::builder::NonEmptyStringValueParser;
use heeded::agent::Request;
use heeded::{Error, ErrorKind, Packet, Question, Recall, Turn};
use serde::Serialize;

use super::recall::{self, Asking};
use crate::caller::{Caller, ask};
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
    take(&global.caller()?, args.turn_id, args.execute, args.asking.refine(question), screen)
}

pub(crate) fn take(
    caller: &Caller,
    id: String,
    execute: bool,
    question: Question,
    screen: &mut Screen,
) -> Done {
    let turn = ask!(caller, Request::Turn { id, preview: !execute, question } => Turn)?;
    let mut delivered = |recall: &Recall, replayed: bool| {
        screen.show(&Answer { status: recall.packet.status, replayed, rest: recall }, |_| {
            let note = replayed.then(|| "This turn has already recalled. It got:\n".to_owned());
            note.into_iter().chain(recall::plain(recall, &[], &caller.heeded)).collect()
        })
    };
    match *turn {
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
        // Like every other command, this one fails with the cause itself if a server does not let it in.
        Turn::RuntimeUnavailable { cause, .. } if caller.is_remote && keeps_out(&cause) => {
            Err(cause.into())
        }
        Turn::RuntimeUnavailable { cause, packet } => {
            let message = format!("nothing was recalled: {cause}");
            screen
                .fail_with_packet(Error::new("runtime_unavailable", message, cause.hint()), &packet)
        }
        _ => recall::switched_off(screen),
    }
}

fn keeps_out(cause: &Error) -> bool {
    use ErrorKind::{ServerUnavailable, Store, Unauthenticated};
    matches!(cause.kind(), ServerUnavailable | Store | Unauthenticated)
}
