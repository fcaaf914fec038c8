//! A relay in front of the tests' database, which cuts the line at a COMMIT.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Loss {
    Commit,
    Answer,
    /// The commit arrives while its sender is already asking what became of it.
    AnswerOfLateCommit,
    AnswerAndAllAfter,
}

#[derive(Default)]
struct State {
    next: Option<(Loss, Box<dyn FnOnce() + Send>)>,
    is_down: bool,
    is_silent: bool,
}

pub(crate) struct Severing {
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

impl Severing {
    pub(crate) fn before(url: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = url.split(['@', '/']).nth(3).unwrap().to_owned();
        let this = Self {
            url: url.replace(&address, &listener.local_addr().unwrap().to_string()),
            state: Arc::default(),
        };
        let state = this.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !state.lock().unwrap().is_down) {
                let (database, state) = (TcpStream::connect(&address).unwrap(), state.clone());
                thread::spawn(move || relay(client, database, &state));
            }
        });
        this
    }

    /// `meanwhile` runs before the sender of a lost commit learns of the loss.
    pub(crate) fn lose(&self, loss: Loss, meanwhile: impl FnOnce() + Send + 'static) {
        self.state.lock().unwrap().next = Some((loss, Box::new(meanwhile)));
    }

    /// From now on it takes everything, and passes nothing on.
    pub(crate) fn fall_silent(&self) {
        self.state.lock().unwrap().is_silent = true;
    }

    pub(crate) fn has_cut(&self) -> bool {
        self.state.lock().unwrap().next.is_none()
    }
}

fn relay(mut client: TcpStream, mut database: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (mut answers, mut back) = (database.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut answers, &mut back));
    let mut buffer = [0; 1 << 16];
    loop {
        let length = client.read(&mut buffer)?;
        let sent = &buffer[..length];
        if length > 0 && state.lock().unwrap().is_silent {
            continue;
        }
        let Some((loss, meanwhile)) =
            state.lock().unwrap().next.take_if(|_| sent.ends_with(b"COMMIT\0"))
        else {
            if sent.is_empty() {
                return database.shutdown(Shutdown::Both);
            }
            database.write_all(sent)?;
            continue;
        };
        state.lock().unwrap().is_down = loss == Loss::AnswerAndAllAfter;
        if loss == Loss::Commit {
            database.shutdown(Shutdown::Both)?;
            meanwhile();
        }
        client.shutdown(Shutdown::Both)?;
        if loss == Loss::AnswerOfLateCommit {
            thread::sleep(Duration::from_millis(500));
        }
        return database.write_all(sent).and_then(|()| database.shutdown(Shutdown::Write));
    }
}
