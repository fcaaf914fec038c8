//! Journeys through the real `heeded` binary, each in a home of its own.
#![cfg(test)]

#[cfg(unix)]
mod adapter;
mod assess;
#[cfg(unix)]
mod capture;
#[cfg(unix)]
mod config;
mod import;
mod lessons;
mod projects;
mod recall;
mod sandbox;
mod search;
mod store;
