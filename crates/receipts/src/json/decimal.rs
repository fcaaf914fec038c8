//! Comparing numbers by their exact decimal value.

use std::cmp::Ordering;

use super::Number;

/// `0.DIGITS × 10^magnitude`, where the digits are `whole` and then `fraction`, and the first is
/// not zero.
struct Decimal<'a> {
    sign: i8,
    magnitude: i128,
    whole: &'a [u8],
    fraction: &'a [u8],
}

impl Number {
    /// `100` equals `1e2`, and two 19-digit ids never collide. `None` if an exponent is past 64
    /// bits.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let (a, b) = (self.0.as_bytes(), other.0.as_bytes());
        if a.iter().chain(b).all(u8::is_ascii_digit) {
            return Some(a.len().cmp(&b.len()).then_with(|| a.cmp(b)));
        }
        let (a, b) = (Decimal::of(&self.0)?, Decimal::of(&other.0)?);
        let length = (a.whole.len() + a.fraction.len()).max(b.whole.len() + b.fraction.len());
        let size =
            a.magnitude.cmp(&b.magnitude).then_with(|| a.digits(length).cmp(b.digits(length)));
        Some(a.sign.cmp(&b.sign).then(match a.sign {
            0 => Ordering::Equal,
            1 => size,
            _ => size.reverse(),
        }))
    }
}

impl<'a> Decimal<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.trim_start_matches('-');
        let (whole, written) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let whole = whole.trim_start_matches('0');
        let fraction = if whole.is_empty() { written.trim_start_matches('0') } else { written };
        let shift = whole.len() as i128 - (written.len() - fraction.len()) as i128;
        let sign = if unsigned.len() < mantissa.len() { -1 } else { 1 };
        Some(Self {
            sign: if whole.is_empty() && fraction.is_empty() { 0 } else { sign },
            magnitude: i128::from(exponent.parse::<i64>().ok()?) + shift,
            whole: whole.as_bytes(),
            fraction: fraction.as_bytes(),
        })
    }

    fn digits(&self, length: usize) -> impl Iterator<Item = &u8> {
        self.whole.iter().chain(self.fraction).chain(std::iter::repeat(&b'0')).take(length)
    }
}
