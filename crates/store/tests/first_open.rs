//! It is alone in its process, since SQLCipher starts only once in each.
#![cfg(test)]

use std::sync::Barrier;
use std::thread;

use heeded_store::{Home, Store};

#[test]
fn threads_may_race_to_open_the_first_store() {
    let (folder, start) = (tempfile::tempdir().unwrap(), Barrier::new(32));
    thread::scope(|scope| {
        for number in 0..32 {
            let (home, start) = (Home::new(folder.path()).with_key(&"7".repeat(64)), &start);
            scope.spawn(move || {
                start.wait();
                let store =
                    if number % 2 == 0 { Store::in_memory() } else { Store::open_or_create(&home) };
                assert_eq!(store.unwrap().verify(None).unwrap(), 0);
            });
        }
    });
}
