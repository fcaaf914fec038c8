//! Walking a manifest, noting each fault and going on.

use std::cell::RefCell;

use heeded_receipts::{Json, Sha256, Token, time};
use jiff::Timestamp;

use super::Fault;

/// What a key that does not belong is trying to do, by the words in it.
const OVERREACH: [(&str, &str, &[&str]); 3] = [
    (
        "enables_paid_call",
        "a manifest cannot enable a paid call",
        &["paid", "pay", "spend", "api_key", "command"],
    ),
    (
        "grants_authority",
        "a manifest cannot grant authority",
        &["authori", "grant", "activ", "approv", "permission", "enforce"],
    ),
    (
        "asserts_success",
        "a manifest cannot assert a result",
        &[
            "success",
            "result",
            "score",
            "verdict",
            "qualified",
            "passed",
            "accept",
            "verified",
            "measured",
        ],
    ),
];

/// One place in a manifest.
pub(super) struct Node<'a> {
    pub(super) value: Option<&'a Json>,
    pub(super) at: String,
    /// What is inside a missing object is not missing again.
    is_in_object: bool,
    faults: &'a RefCell<Vec<Fault>>,
}

impl<'a> Node<'a> {
    pub(super) fn walk(json: &Json, check: impl FnOnce(&Node<'_>)) -> Vec<Fault> {
        let faults = RefCell::default();
        check(&Node { value: Some(json), at: String::new(), is_in_object: true, faults: &faults });
        faults.into_inner()
    }

    pub(super) fn get(&self, key: &str) -> Self {
        let members = self.value.and_then(Json::as_object);
        let at = format!("{}/{}", self.at, key.replace('~', "~0").replace('/', "~1"));
        Self {
            value: members.and_then(|it| it.get(key)),
            at,
            is_in_object: members.is_some(),
            faults: self.faults,
        }
    }

    pub(super) fn fault(&self, code: &'static str, message: &str) {
        self.faults.borrow_mut().push(Fault {
            code,
            at: self.at.clone(),
            message: message.to_owned(),
        });
    }

    /// The value as `read` takes it, or else a fault that says what is `wanted`.
    pub(super) fn read<T>(
        &self,
        code: &'static str,
        wanted: &str,
        read: impl FnOnce(&'a Json) -> Option<T>,
    ) -> Option<T> {
        let found = self.value.and_then(read);
        match self.value {
            Some(_) if found.is_none() => self.fault(code, wanted),
            None if self.is_in_object => self.fault(code, &format!("is missing, and {wanted}")),
            _ => {}
        }
        found
    }

    pub(super) fn optional<T>(&self, read: impl FnOnce(&Self) -> Option<T>) -> Option<T> {
        self.value.and_then(|_| read(self))
    }

    /// It is an object, with no other keys than these.
    pub(super) fn only(&self, keys: &[&str]) {
        let members = self.read("malformed", "must be an object", Json::as_object);
        for key in
            members.into_iter().flat_map(|it| it.keys()).filter(|it| !keys.contains(&it.as_str()))
        {
            let overreach = OVERREACH
                .iter()
                .find(|(.., words)| words.iter().any(|it| key.to_lowercase().contains(it)));
            match overreach {
                Some((code, said, _)) => self.get(key).fault(code, &format!("is refused: {said}")),
                None => self.get(key).fault("unknown_key", "is not a key that a manifest has here"),
            }
        }
    }

    pub(super) fn members(&self) -> Vec<Self> {
        let members = self.read("malformed", "must be an object", Json::as_object);
        members.into_iter().flat_map(|it| it.keys()).map(|key| self.get(key)).collect()
    }

    pub(super) fn elements(&self) -> Vec<Self> {
        let elements = self.read("malformed", "must be a list", Json::as_array).unwrap_or_default();
        let element = |(at, value)| Self {
            value: Some(value),
            at: format!("{}/{at}", self.at),
            is_in_object: true,
            faults: self.faults,
        };
        elements.iter().enumerate().map(element).collect()
    }

    pub(super) fn text(&self) -> Option<&'a str> {
        self.read("malformed", "must be some text", |it| {
            it.as_str().filter(|it| !it.trim().is_empty())
        })
    }

    /// Short enough that a trial's name can be made of two.
    pub(super) fn name(&self) -> Option<&'a str> {
        let wanted = "must be a name of at most 80 letters, digits or `. _ : -`";
        self.read("malformed", wanted, |it| {
            it.as_str().filter(|it| it.len() <= 80 && !it.contains('/') && Token::new(it).is_ok())
        })
    }

    pub(super) fn one_of(&self, values: &[&str]) -> Option<&'a str> {
        self.read("malformed", &format!("must be {}", values.join(" or ")), |it| {
            it.as_str().filter(|it| values.contains(it))
        })
    }

    pub(super) fn flag(&self) -> Option<bool> {
        self.read("malformed", "must be true or false", Json::as_bool)
    }

    pub(super) fn digest(&self) -> Option<Sha256> {
        self.read("mutable_identity", "must be a SHA-256 digest", |it| it.as_str()?.parse().ok())
    }

    pub(super) fn time(&self) -> Option<Timestamp> {
        self.read("malformed", "must be a time such as 2030-01-31T09:00:00Z", |it| {
            time::instant(it.as_str()?)
        })
    }
}

pub(super) fn number(value: &Json) -> Option<f64> {
    if let Json::Number(number) = value { number.as_str().parse().ok() } else { None }
}

pub(super) fn count(value: &Json) -> Option<u64> {
    if let Json::Number(number) = value { number.as_str().parse().ok() } else { None }
}
