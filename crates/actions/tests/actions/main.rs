//! What each kind of call is found to do. No command in these tests is ever run.
#![cfg(test)]

mod commands;
mod edits;
mod files;
mod limits;
mod powershell;
mod properties;
mod render;
mod status;
