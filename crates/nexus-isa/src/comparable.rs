//! Instructions in a form in which two builds can be compared.

use crate::code::Code;
use crate::syntax::register_range;

/// An instruction without what depends on where code and data were placed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparable<'a> {
    /// Its text, without a last operand that is a distance.
    pub text: &'a str,
    /// Where that distance leads: a branch's target, or an address formed from the program counter.
    pub target: Option<u64>,
}

impl Code {
    /// Each instruction, without its distances.
    pub fn comparable(&self) -> Vec<Comparable<'_>> {
        let comparable = |index, target: Option<u64>| {
            let text = self.at(index).text();
            let cut = target.and_then(|_| text.rfind(' ')).unwrap_or(text.len());
            Comparable { text: &text[..cut], target }
        };
        let mut all: Vec<_> = (0..self.len())
            .map(|index| comparable(index, self.at(index).branch_target()))
            .collect();
        for formed in self.pc_relative_addresses() {
            for index in [formed.first_addition, formed.index] {
                all[index] = comparable(index, Some(formed.address));
            }
        }
        all
    }
}

/// Reduces each register to its file and width: `v[4:7]` becomes `v*4`, and `s3` becomes `s`.
pub fn without_register_numbers(text: &str) -> String {
    let Some(start) = text.find(' ') else { return text.into() };
    let mut result = text[..start].to_owned();
    let mut rest = &text[start..];
    while !rest.is_empty() {
        let is_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let mut end = rest.find(|character| !is_word(character)).unwrap_or(rest.len());
        if end == 1 && rest[1..].starts_with('[') {
            end = rest.find(']').map_or(end, |bracket| bracket + 1);
        }
        let (word, after) = rest.split_at(end.max(rest.chars().next().map_or(0, char::len_utf8)));
        let mut files = ['v', 'a', 's'].into_iter();
        match files.find_map(|file| Some((file, register_range(word, file)?.1))) {
            Some((file, 1)) => result.push(file),
            Some((file, count)) => result += &format!("{file}*{count}"),
            None => result += word,
        }
        rest = after;
    }
    result
}

#[cfg(test)]
mod tests {
    use super::without_register_numbers;

    #[test]
    fn only_register_numbers_go() {
        assert_eq!(
            without_register_numbers(
                "v_fma_f64 v[4:5], -|s[0:1]|, a7, v3.h vmcnt(0) sc1 offset:16"
            ),
            "v_fma_f64 v*2, -|s*2|, a, v.h vmcnt(0) sc1 offset:16"
        );
    }
}
