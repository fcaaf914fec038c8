//! Two servers on one PostgreSQL, and 32 clients.

pub(crate) mod bank;
mod client;
mod contest;
mod outage;
mod rig;

use anyhow::Result;

pub(crate) use client::Client;
pub(crate) use rig::{CLIENTS, Rig, in_parallel};

use crate::cargo;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many approvals to contest
    #[arg(long, value_name = "N", default_value_t = 1000)]
    approvals: usize,
    /// How many of the clients race for each
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(2..=32))]
    rivals: u8,
    /// How many times to kill a server, and to crash PostgreSQL
    #[arg(long, value_name = "N", default_value_t = 3)]
    outages: usize,
    #[command(flatten)]
    build: cargo::Build,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut rig = Rig::start(&args.build.binaries()?.join("heeded"))?;
    contest::approvals(&rig, args.approvals, args.rivals.into())?;
    contest::revocations(&rig)?;
    outage::run(&mut rig, args.outages)
}
