//! Cuts out the bodies of heredocs.

use super::lexer::Lexer;
use super::script::Piece;
use crate::limits::{Reading, Unknown};

/// A heredoc whose body has not been reached yet.
pub(super) struct Heredoc {
    tag: String,
    is_quoted: bool,
    strips_tabs: bool,
    /// The index of the word that its body will become.
    word: usize,
}

impl Lexer<'_> {
    /// Notes that the next word to be kept is the body of a heredoc with this tag.
    pub(super) fn expect_heredoc(&mut self, tag: Vec<Piece>, strips_tabs: bool) {
        let is_quoted = tag.iter().any(|piece| matches!(piece, Piece::Quoted(_)));
        let tag = tag.into_iter().map(|piece| match piece {
            Piece::Bare(text) | Piece::Quoted(text) => text,
            Piece::Variable { source, .. }
            | Piece::Substitution { source, .. }
            | Piece::Process { source, .. }
            | Piece::Computed { source, .. } => source,
        });
        let word = self.script.words.len();
        self.heredocs.push(Heredoc { tag: tag.collect(), is_quoted, strips_tabs, word });
    }

    /// Takes the body of each heredoc of the line that has just ended.
    pub(super) fn heredoc_bodies(&mut self, is_substitution: bool) -> Reading<()> {
        for heredoc in std::mem::take(&mut self.heredocs) {
            let body = self.body(&heredoc, is_substitution);
            let pieces =
                if heredoc.is_quoted { vec![Piece::Quoted(body)] } else { self.expanded(body)? };
            if let Some(word) = self.script.words.get_mut(heredoc.word) {
                *word = pieces;
            }
        }
        Ok(())
    }

    fn expanded(&mut self, body: String) -> Reading<Vec<Piece>> {
        let mut pieces = Vec::new();
        match Lexer::new(&body, self.script, self.depth).quoted(&mut pieces, None) {
            Err(Unknown::Unparsed) => {
                self.script.is_broken = true;
                Ok(vec![Piece::Quoted(body)])
            }
            outcome => outcome.map(|()| pieces),
        }
    }

    /// As in bash, a body also ends with the text, or at a tag that a substitution's `)` follows.
    fn body(&mut self, heredoc: &Heredoc, is_substitution: bool) -> String {
        let mut body = String::new();
        while !self.rest.is_empty() {
            while heredoc.strips_tabs && self.eat("\t") {}
            let start = self.rest;
            let line = self.take_until(|next| next == '\n');
            let after_tag = line.strip_prefix(&heredoc.tag);
            if is_substitution && after_tag.is_some_and(|rest| rest.starts_with(')')) {
                self.rest = &start[heredoc.tag.len()..];
                break;
            }
            self.take_char();
            if line.trim_end_matches('\r') == heredoc.tag {
                break;
            }
            body.push_str(line);
            body.push('\n');
        }
        body
    }
}
