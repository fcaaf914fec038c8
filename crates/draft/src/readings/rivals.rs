//! A project that has chosen one tool, such as pnpm, does not want its rivals run.

use super::Context;
use super::commands::on_commands;
use super::tools::REASON;
use crate::phrase::phrases;
use crate::prose::{CONDITION, Limits, Text};
use crate::rule::{Rule, texts};

/// A tool, the commands that choosing it rules out, and the file that shows a checkout to use it.
struct Tool {
    name: &'static str,
    replaces: &'static [&'static str],
    files: &'static [&'static str],
}

const NODE_INSTALLS: &[&str] =
    &["npm install", "npm ci", "yarn add", "yarn install", "pnpm add", "pnpm install"];

const TOOLS: [Tool; 10] = [
    Tool { name: "pnpm", replaces: NODE_INSTALLS, files: &["pnpm-lock.yaml"] },
    Tool { name: "yarn", replaces: NODE_INSTALLS, files: &["yarn.lock"] },
    Tool { name: "bun", replaces: NODE_INSTALLS, files: &["bun.lock", "bun.lockb"] },
    Tool { name: "npm", replaces: NODE_INSTALLS, files: &["package-lock.json"] },
    Tool {
        name: "uv",
        replaces: &["pip install", "poetry add", "poetry install"],
        files: &["uv.lock"],
    },
    Tool { name: "poetry", replaces: &["pip install", "uv add"], files: &["poetry.lock"] },
    Tool { name: "ruff", replaces: &["black", "flake8", "isort"], files: &[] },
    Tool { name: "biome", replaces: &["eslint", "prettier"], files: &[] },
    Tool { name: "eslint", replaces: &[], files: &["eslint.config.js", "eslint.config.mjs"] },
    Tool { name: "prettier", replaces: &[], files: &[".prettierrc"] },
];

phrases! {
    CHOSEN = r"(?:^|: )(?:(?:we|you|(?:this|the) (?:project|repo|repository|monorepo|workspace|codebase)) )?(?:always |only |must )?uses? (?:only )?(§.*)
        |^(§)(?: -|:) (?:the )?package manager\b|^package manager: (§)(?: ?\(.*)?$|\b(?:is|are) (§)[ -]only\b|^(§) is (?:the|our) package manager";
    /// These show which package manager a project has, without telling anyone to use it.
    IN_PASSING = r"(?i)\b(pnpm|yarn|bun|uv|poetry)(?:[ -]managed| workspaces?| monorepo)\b
        |\b(?:managed (?:with|by)|package manager(?: is|:)) (pnpm|yarn|bun|uv|poetry)\b
        |\b(?:(pnpm|yarn|bun|poetry) (?:install|i)|(uv) sync)(?:$| [^-]| --(?:frozen|all|dev|group|extra|locked|immutable))";
}

/// Rules out those of a tool's rivals of which neither the file nor the checkout knows.
pub(super) fn ruled_out(text: &Text, context: &Context<'_>) -> Option<Rule> {
    let (tool, limits) =
        chosen(text).or_else(|| Some((shown(text, context)?, Limits::default())))?;
    let rivals = Vec::from_iter(
        tool.replaces.iter().copied().filter(|command| is_foreign(command, context)),
    );
    rivals.first()?;
    let mut rule = on_commands(&format!("use {}", tool.name), &rivals, &limits, context);
    // To install a program for the whole machine changes nothing in the project.
    if rivals.contains(&"npm install") {
        rule.keys.unless = texts(&["npm install -g", "npm install --global"]);
    } else if rivals.contains(&"pip install") {
        rule.keys.unless = vec![format!("pip install {}", tool.name)];
    }
    rule.instead = texts(&[tool.name]);
    Some(rule)
}

/// "Use pnpm."
fn chosen(text: &Text) -> Option<(&'static Tool, Limits)> {
    let mut choice = text.part(&CHOSEN)?.until(&REASON);
    let mut limits = Limits::default();
    limits.take_from(&mut choice);
    let is_plain = !choice.has(&CONDITION) && !limits.is_unsure;
    let tool = TOOLS.iter().find(|tool| is_plain && choice.spans() == [tool.name])?;
    Some((tool, limits))
}

/// "This is a pnpm workspace." It counts only in a file that speaks of none of that tool's rivals.
fn shown(text: &Text, context: &Context<'_>) -> Option<&'static Tool> {
    let block = context.statement.block.iter().filter(|line| line.may_be_shell && !line.is_bad);
    let mut lines = [text.spelled()].into_iter().chain(block.map(|line| line.code.clone()));
    let name = lines.find_map(|line| {
        Some(IN_PASSING.groups(&line)?.iter().skip(1).flatten().next()?.as_str().to_lowercase())
    })?;
    let tool = TOOLS.iter().find(|tool| tool.name == name)?;
    let mut rivals = tool.replaces.iter().filter(|command| !command.starts_with(tool.name));
    rivals.all(|command| is_foreign(command, context)).then_some(tool)
}

fn is_foreign(command: &str, context: &Context<'_>) -> bool {
    let rival = command.split(' ').next().unwrap_or_default();
    let mut files = TOOLS.iter().filter(|tool| tool.name == rival).flat_map(|tool| tool.files);
    !context.survey.mentions(rival)
        && !files.any(|file| context.files.surroundings.has_path(file) == Some(true))
}
