use crate::secrets::without_secrets;

/// Spells out the characters with which a name could break a line or steer the terminal. It does so as JSON does, so
/// a report stays JSON. Messages hold names as they are, so whatever prints one passes it through this. URLs lose
/// their secrets too.
pub fn printable(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    for character in without_secrets(line).chars() {
        let turns_direction = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match character {
            '\t' | '\n' | '\r' => text.extend(character.escape_default()),
            _ if character.is_control() || turns_direction => text += &format!("\\u{:04x}", u32::from(character)),
            _ => text.push(character),
        }
    }
    text
}
