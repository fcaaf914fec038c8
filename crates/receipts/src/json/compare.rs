//! The tests on values that rules and outcome checks share.

use std::cmp::Ordering;
use std::mem::discriminant;

use super::{Json, Number};

type NumberEquality = fn(&Number, &Number) -> Option<bool>;

impl Json {
    /// Whether both have the same value. Key order plays no part, and `100` equals `1e2`.
    ///
    /// `None` if that is open to interpretation: at some place their types differ, as with `"1"`
    /// and `1`, or an exponent is too large to [compare](Number::compare).
    pub fn try_equals(&self, other: &Self) -> Option<bool> {
        equal_by(self, other, |one, other| one.compare(other).map(Ordering::is_eq))
    }

    /// Like [`try_equals`](Self::try_equals), but always with an answer: values of different types
    /// differ, and a number that is too large to compare equals only its own text.
    pub fn equals(&self, other: &Self) -> bool {
        let numbers: NumberEquality =
            |one, other| Some(one == other || one.compare(other) == Some(Ordering::Equal));
        equal_by(self, other, numbers) == Some(true)
    }

    /// Whether this is no less than the bound. `None` unless it is a number that can be compared.
    pub fn is_at_least(&self, bound: &Number) -> Option<bool> {
        self.as_number()?.compare(bound).map(Ordering::is_ge)
    }

    /// Whether this is no more than the bound. `None` unless it is a number that can be compared.
    pub fn is_at_most(&self, bound: &Number) -> Option<bool> {
        self.as_number()?.compare(bound).map(Ordering::is_le)
    }
}

fn equal_by(one: &Json, other: &Json, numbers: NumberEquality) -> Option<bool> {
    // One undecided pair leaves the whole undecided, even if another pair differs.
    let and_pair = |so_far: bool, (one, other)| Some(equal_by(one, other, numbers)? && so_far);
    match (one, other) {
        (Json::Number(a), Json::Number(b)) => numbers(a, b),
        (Json::Array(a), Json::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).try_fold(true, and_pair)
        }
        (Json::Object(a), Json::Object(b))
            if a.len() == b.len() && a.keys().all(|key| b.contains_key(key)) =>
        {
            a.iter().filter_map(|(key, value)| Some((value, b.get(key)?))).try_fold(true, and_pair)
        }
        (Json::Array(_), Json::Array(_)) | (Json::Object(_), Json::Object(_)) => Some(false),
        _ => (discriminant(one) == discriminant(other)).then(|| one == other),
    }
}
