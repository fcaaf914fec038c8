//! Journeys through the real `heeded` binary, each in a home of its own.
#![cfg(test)]

mod assess;
mod import;
mod lessons;
mod projects;
mod recall;
mod sandbox;
mod search;
mod store;
