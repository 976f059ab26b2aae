//! Instruction text, which a capture stores and so may be anything, through every analysis.
#![no_main]

use nexus_isa::{
    ControlFlow, DisassemblerOptions, Disassemblers, Encoding, Inputs, Liveness, Mix,
    without_register_numbers,
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // Each line is an instruction: a byte of branch displacement, then the text.
    let (mut bytes, mut seeds) = (Vec::new(), Vec::new());
    for (number, line) in (0..=u16::MAX).zip(data.split(|&byte| byte == b'\n')) {
        let [displacement, text @ ..] = line else { continue };
        let word = [i16::from(*displacement as i8).to_le_bytes(), number.to_le_bytes()].concat();
        let text: String = text.iter().map(|&byte| char::from(byte.clamp(b' ', b'~'))).collect();
        if !text.is_empty() && !text.starts_with('.') {
            bytes.extend(&word);
            seeds.push(Encoding { bytes: word, text });
        }
    }
    let options = DisassemblerOptions { library: Some("/absent".into()), preferred: Vec::new() };
    let disassembler = Disassemblers::new(options).get("gfx90a", 64).unwrap();
    disassembler.seed(seeds);
    let code = disassembler.disassemble(&bytes, 0).expect("seeded code needs no library");

    let flow = ControlFlow::new(&code);
    assert_eq!(Liveness::new(&code, &flow, Inputs { vgprs: 3, sgprs: 16 }).live.len(), code.len());
    let mut mix = Mix::default();
    for (instruction, class) in code.iter().zip(code.classes(true)) {
        mix.add(class, instruction.operation());
        instruction.has_lane_address();
    }
    for instruction in code.comparable() {
        without_register_numbers(instruction.text);
    }
    code.lane_moves();
    flow.to_dot(&code, "", |_| None);
});
