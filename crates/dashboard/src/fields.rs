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

    /// The address of another page of the same list.
    pub(crate) fn at_page(&self, page: usize) -> String {
        let mut query = form_urlencoded::Serializer::new("?".to_owned());
        query
            .extend_pairs(self.0.iter().filter(|(key, _)| key != "page"))
            .append_pair("page", &page.to_string());
        query.finish().replacen("?&", "?", 1)
    }
}

pub(crate) fn invalid(name: &str) -> Error {
    Error::new("usage", format!("the {name} is missing or is not valid"), "go back, and change it")
}

/// An id may hold anything, so it travels in the query and never in the path.
pub(crate) fn address(path: &str, name: &str, value: impl ToString) -> String {
    format!(
        "{path}?{name}={}",
        String::from_iter(form_urlencoded::byte_serialize(value.to_string().as_bytes()))
    )
}
