//! What a word would become, as far as the line itself tells.

use super::braces;
use super::script::{Piece, Script, assigned_name};
use crate::holes::{OPAQUE, is_all_holes};
use crate::limits::Reading;
use crate::programs::Argument;
use crate::reader::Reader;

/// Stands where the white space of an unquoted value cuts a word in two.
const CUT: char = '\u{10FFF4}';

/// The name that a word assigns to, if it has the form of an assignment.
pub(super) fn assignment_name(word: &[Piece]) -> Option<&str> {
    match word.first()? {
        Piece::Bare(text) => assigned_name(text),
        _ => None,
    }
}

impl Reader {
    /// Adds the arguments that a word becomes: none, one or several.
    pub(super) fn expand(
        &mut self,
        script: &Script,
        word: &[Piece],
        arguments: &mut Vec<Argument>,
    ) -> Reading<()> {
        let position = self.next_position();
        let is_literal = |piece: &&Piece| matches!(piece, Piece::Bare(_) | Piece::Quoted(_));
        let has_slash = |piece: &&Piece| matches!(piece, Piece::Bare(text) | Piece::Quoted(text) if text.contains('/'));
        let is_name_literal =
            word.iter().rev().take_while(|piece| !has_slash(piece)).all(|piece| is_literal(&piece));
        let has_braces =
            word.iter().any(|piece| matches!(piece, Piece::Bare(text) if text.contains('{')));
        let is_cut = assignment_name(word).is_none();

        let mut text = String::new();
        for piece in word {
            let value = self.value(script, piece, text.is_empty())?;
            match piece {
                Piece::Bare(_) if has_braces => text.push_str(&braces::mark(&value)),
                Piece::Variable { is_quoted: false, .. }
                | Piece::Substitution { is_quoted: false, .. }
                    if is_cut =>
                {
                    text.extend(
                        value
                            .chars()
                            .map(|next| if next.is_ascii_whitespace() { CUT } else { next }),
                    );
                }
                _ if text.is_empty() => text = value,
                _ => text.push_str(&value),
            }
        }
        let is_quoted = word.iter().any(|piece| matches!(piece, Piece::Quoted(_)));
        if !has_braces && !text.contains(CUT) && (is_quoted || !text.is_empty()) {
            arguments.push(Argument { text, position, is_name_literal });
            return Ok(());
        }
        for text in if has_braces { braces::expand(&text) } else { vec![text] } {
            for field in text.split(CUT).filter(|field| !field.is_empty()) {
                self.spend(field.len())?;
                arguments.push(Argument { text: field.to_owned(), position, is_name_literal });
            }
        }
        Ok(())
    }

    /// What a word becomes where it is not cut up: in an assignment, a redirection or a heredoc.
    pub(super) fn expand_whole(&mut self, script: &Script, word: &[Piece]) -> Reading<String> {
        let mut text = String::new();
        for piece in word {
            text.push_str(&self.value(script, piece, text.is_empty())?);
        }
        Ok(text)
    }

    fn value(&mut self, script: &Script, piece: &Piece, is_first: bool) -> Reading<String> {
        let value = match piece {
            Piece::Bare(text) if is_first && (text == "~" || text.starts_with("~/")) => {
                format!("{}{}", self.scope.variable("HOME").unwrap_or_default(), &text[1..])
            }
            Piece::Bare(text) | Piece::Quoted(text) => text.clone(),
            Piece::Variable { name, source, .. } => match self.scope.variable(name) {
                Some(value) => self.named(&value, source)?,
                None => self.holes.add(source, (name == "TMPDIR").then(|| "/tmp".into())).into(),
            },
            Piece::Substitution { lists, source, .. } => {
                let output = self.subshell(script, lists)?;
                self.named(output.trim_end_matches('\n'), source)?
            }
            Piece::Process { lists, source } => {
                self.subshell(script, lists)?;
                self.holes.add(source, Some("/dev/fd/63".into())).into()
            }
            Piece::Computed { inner, source } => {
                self.nested(|reader| reader.expand_whole(script, inner))?;
                let is_temporary = source.starts_with("${TMPDIR:-");
                self.holes.add(source, is_temporary.then(|| format!("/tmp/{OPAQUE}"))).into()
            }
        };
        self.spend(value.len())?;
        Ok(value)
    }

    /// A value, or one hole that is written as `source` if none of the value is known.
    fn named(&mut self, value: &str, source: &str) -> Reading<String> {
        self.spend(value.len() + source.len())?;
        Ok(if is_all_holes(value) {
            self.holes.rename(value, source).into()
        } else {
            value.to_owned()
        })
    }
}
