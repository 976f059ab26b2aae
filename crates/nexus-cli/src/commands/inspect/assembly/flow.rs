//! What a listing says about blocks and loops as it passes them.

use nexus::Body;
use nexus::analysis::ControlFlow;

pub struct Flow {
    flow: ControlFlow,
    every_block: bool,
    next_block: usize,
}

impl Flow {
    pub fn new(body: &Body, every_block: bool) -> Self {
        Self { flow: body.control_flow(), every_block, next_block: 0 }
    }

    /// Called for each instruction in turn. Where a block starts, it sets `depth` to that of the
    /// loops around it, and gives what there is to say about it.
    #[inline]
    pub fn enter(&mut self, instruction: usize, depth: &mut usize) -> Option<String> {
        let index = self.next_block;
        let block =
            self.flow.blocks.get(index).filter(|block| block.instructions.start == instruction)?;
        self.next_block += 1;
        let around = block.innermost_loop.map(|at| (at + 1, &self.flow.loops[at]));
        *depth = around.map_or(0, |(_, found)| found.depth as usize);
        let header = around.filter(|(_, found)| found.header == index);
        let header = header.map(|(number, _)| format!("loop {number}, depth {depth}"));
        if !self.every_block {
            return header;
        }
        let next: Vec<_> =
            self.flow.edges_from(index).iter().map(|edge| edge.to.to_string()).collect();
        let leads =
            if next.is_empty() { String::new() } else { format!(" -> {}", next.join(", ")) };
        let remark = header.or_else(|| (!block.reachable).then(|| "unreachable".to_owned()));
        Some(format!(
            "block {index}{leads}{}",
            remark.map(|remark| format!(" ({remark})")).unwrap_or_default()
        ))
    }
}
