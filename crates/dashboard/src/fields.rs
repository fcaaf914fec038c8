//! A query string, or a form's body.

use std::str::FromStr;

use heeded::{Error, Result};

/// How many rows a list shows at once.
pub(crate) const PAGE: usize = 50;

#[derive(Default)]
pub(crate) struct Fields(Vec<(String, String)>);

impl Fields {
    pub(crate) fn parse(bytes: &[u8]) -> Self {
        Self(form_urlencoded::parse(bytes).into_owned().collect())
    }

    /// Empty when it is absent.
    pub(crate) fn text(&self, name: &str) -> &str {
        self.0.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(key, _)| key == name)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// What a person has written in a form, which must outlive a refusal.
    pub(crate) fn typed(&self) -> impl Iterator<Item = &str> {
        ["text", "reason", "purpose"].into_iter().filter_map(|name| self.filled(name))
    }

    pub(crate) fn filled(&self, name: &str) -> Option<&str> {
        Some(self.text(name).trim()).filter(|it| !it.is_empty())
    }

    pub(crate) fn get<T: FromStr>(&self, name: &str) -> Result<T> {
        self.text(name).trim().parse().map_err(|_| invalid(name))
    }

    pub(crate) fn each<T: FromStr>(&self, name: &str) -> Result<Vec<T>> {
        self.0
            .iter()
            .filter(|(key, _)| key == name)
            .map(|(_, value)| value.parse().map_err(|_| invalid(name)))
            .collect()
    }

    /// How many rows come before the page that is asked for.
    pub(crate) fn skip(&self) -> usize {
        self.get::<u32>("page").unwrap_or(1).saturating_sub(1) as usize * PAGE
    }

    /// The query of the same list with one field changed, from its first page unless that is the field.
    pub(crate) fn with(&self, name: &str, value: impl ToString) -> String {
        let kept = self.all().filter(|(key, _)| *key != name && *key != "page");
        query(kept.chain([(name, value.to_string().as_str())]))
    }
}

pub(crate) fn query<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
}

pub(crate) fn invalid(name: &str) -> Error {
    Error::new("usage", format!("the {name} is missing or is not valid"), "go back, and change it")
}

/// An id may hold anything, so it travels in the query and never in the path.
pub(crate) fn address(path: &str, name: &str, value: impl ToString) -> String {
    format!("{path}{}", query([(name, value.to_string().as_str())]))
}
