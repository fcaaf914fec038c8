//! The importers and the index take any file without a panic.
#![no_main]

use heeded_memory::{Index, Shelf, import};
use heeded_receipts::ledger::Ledger;
use heeded_store::Store;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("rules");
    std::fs::write(&file, bytes).unwrap();
    let Ok(files) = import::read(&[file], None) else { return };

    let (store, now) = (Store::in_memory().unwrap(), Default::default());
    let ledger = store.ledger("fuzz");
    let (_, batch) = Shelf(&ledger).import(&files, now, &mut |_| {}).unwrap();
    ledger.commit(&batch).unwrap();
    let query = String::from_utf8_lossy(&bytes[..bytes.len().min(500)]);
    Index::new(store.open_cache("index").unwrap()).unwrap().search(&ledger, &query, 5, now).unwrap();

    let (again, _) = Shelf(&ledger).import(&files, now, &mut |_| {}).unwrap();
    assert_eq!((again.added, again.retired), (0, 0));
});
