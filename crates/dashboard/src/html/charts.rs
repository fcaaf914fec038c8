//! Charts, as SVG. Each has its figures in words too, and no style of its own, which the content
//! policy would refuse.

use heeded::evidence::Rate;
use maud::{Markup, html};

use super::tone;

fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share.clamp(0.0, 1.0))
}

/// Parts of a whole, side by side, each in its state's colour.
pub(crate) fn bar(parts: &[(&str, u64)], whole: u64) -> Markup {
    let share = |count: u64| percent(count as f64 / whole.max(1) as f64);
    let starts = parts.iter().scan(0, |end, (_, count)| Some(std::mem::replace(end, *end + count)));
    html! {
        svg.bar aria-hidden="true" {
            @for ((state, count), start) in parts.iter().zip(starts) { rect class=(tone(state)) x=(share(start)) width=(share(*count)) height="100%" {} }
        }
    }
}

/// A value and its interval, between two bounds. A line marks zero if that lies inside them.
pub(crate) fn interval(value: f64, [low, high]: [f64; 2], [least, most]: [f64; 2]) -> Markup {
    let x = |value: f64| percent((value - least) / (most - least));
    html! {
        svg.interval aria-hidden="true" {
            line.axis x1="0" x2="100%" y1="50%" y2="50%" {}
            @if least < 0.0 { line.zero x1=(x(0.0)) x2=(x(0.0)) y1="0" y2="100%" {} }
            line.range x1=(x(low)) x2=(x(high)) y1="50%" y2="50%" {}
            circle cx=(x(value)) cy="50%" r="5" {}
        }
    }
}

/// A rate for each day, with its interval, its numerator and its denominator.
pub(crate) fn trend(days: &[(&str, &Rate)]) -> Markup {
    let x = |at: usize| percent(0.1 + 0.9 * (at as f64 + 0.5) / days.len() as f64);
    let y = |share: f64| format!("{:.1}", 130.0 - 120.0 * share);
    let said = days
        .iter()
        .map(|(day, it)| format!("{day}: {} of {}, {it}. ", it.numerator, it.denominator));
    html! {
        svg.trend role="img" aria-label=(String::from_iter(said)) {
            @for share in [0.0, 0.5, 1.0] {
                line.axis x1="10%" x2="100%" y1=(y(share)) y2=(y(share)) {}
                text x="0" y=(y(share)) dy="4" { (100.0 * share) "%" }
            }
            @for (at, (day, it)) in days.iter().enumerate() {
                @if let Some((rate, [low, high])) = it.rate.zip(it.interval) {
                    line.range x1=(x(at)) x2=(x(at)) y1=(y(low)) y2=(y(high)) {}
                    circle cx=(x(at)) cy=(y(rate)) r="5" {}
                }
                text.value x=(x(at)) y="152" text-anchor="middle" { (it.numerator) "/" (it.denominator) }
                text x=(x(at)) y="168" text-anchor="middle" { (day.get(5..).unwrap_or(day)) }
            }
        }
    }
}

/// A column's parts, from the bottom up, each in its state's colour. `most` is the tallest column's total.
pub(crate) fn column(parts: &[(&str, u64)], most: u64) -> Markup {
    let share = |count: u64| count as f64 / most.max(1) as f64;
    let tops = parts.iter().scan(0, |top, (_, count)| {
        *top += count;
        Some(*top)
    });
    html! {
        svg.column aria-hidden="true" {
            @for ((state, count), top) in parts.iter().zip(tops) { rect class=(tone(state)) y=(percent(1.0 - share(top))) height=(percent(share(*count))) width="100%" {} }
        }
    }
}
