//! Journeys through the real `heeded` binary, each in a home of its own.
#![cfg(test)]

#[cfg(unix)]
mod adapter;
mod assess;
#[cfg(unix)]
mod capture;
#[cfg(unix)]
mod client;
#[cfg(unix)]
mod config;
#[cfg(unix)]
mod dashboard;
#[cfg(unix)]
mod documents;
#[cfg(unix)]
mod evidence;
#[cfg(unix)]
mod guard;
#[cfg(unix)]
mod hosts;
mod import;
#[cfg(unix)]
mod learned;
mod lessons;
#[cfg(unix)]
mod logs;
mod messages;
#[cfg(unix)]
mod model;
mod projects;
mod reading;
mod recall;
mod recorded;
#[cfg(unix)]
mod recovery;
#[cfg(unix)]
mod release;
mod sandbox;
mod scope;
mod search;
mod store;
#[cfg(unix)]
mod team;
#[cfg(unix)]
mod web;
