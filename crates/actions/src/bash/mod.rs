//! Reading bash.
//!
//! The grammar is brush-parser's. Its tokenizer and its parser of words are not used: they recurse
//! without a bound, take exponential time on nested substitutions, and misread a heredoc within
//! `"$(...)"` that has a lone bracket. [`lexer`] and [`words`] do their work in one bounded pass,
//! and hand the grammar a number in place of each word. [`walk`] then follows the tree, and
//! [`expand`] works out what each word would become.

mod braces;
mod expand;
mod heredocs;
mod lexer;
mod redirections;
mod script;
mod walk;
mod words;

pub(crate) use script::assigned_name;
