//! The choices that suit one kind of device better than another.

use super::{Machine, Target, Width};

/// Preferences: each kernel takes as much of them as its size and its domain allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Strategy {
    /// The points along I and J of one invocation, where levels are independent.
    pub point_tile: [i64; 2],
    /// The same where an invocation walks along its columns.
    pub column_tile: [i64; 2],
    /// Whether a kernel that reads other levels walks along columns even if it need not, so that
    /// it loads each level once.
    pub walks: bool,
    pub vectors: Vectors,
    /// Whether the levels of a column get invocations of their own even if they exchange values.
    pub teams: bool,
    /// Column temporaries stay in private arrays up to this many bytes per invocation.
    pub private_bytes: u64,
    /// Beyond that, so many bytes of them may go to workgroup memory.
    pub workgroup_bytes: u64,
    /// The 32-bit registers in which a sweep may hold what it has loaded for later levels.
    pub lookahead: u64,
    /// Regions along edges get invocations of their own if they take this long.
    pub edge_time: u64,
    pub workgroup_size: u32,
    /// A tile shrinks until its code is at most this large, in the units of the cost model.
    pub tile_code: u64,
    /// A tile shrinks until its values fit this many 32-bit registers.
    pub registers: u64,
    /// A tile shrinks until a kernel has at least this many invocations.
    pub least_invocations: i64,
    /// How many neighbours along I a processor runs in step, in the lanes of its vectors. `None`
    /// leaves that to the kernel's code.
    pub lanes: Option<usize>,
    /// A processor takes the points in blocks that come back to at most this many bytes.
    pub cache_bytes: u64,
}

/// How the neighbouring elements of a tile move between memory and registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vectors {
    Singly,
    /// In vectors of 16 bytes, the widest access of current GPUs.
    Widest,
    /// 32-bit elements in pairs. Mesa's software driver gathers a vector component by component,
    /// but a 64-bit word as quickly as a 32-bit one.
    Packed,
}

impl Vectors {
    pub fn width(self, element_bytes: usize, target: &Target) -> Width {
        match (self, element_bytes) {
            (Self::Widest, 4) => Width::Vector(4),
            (Self::Widest, 8) if target.native_f64 => Width::Vector(2),
            (Self::Packed, 4) if target.native_i64 => Width::Pair,
            _ => Width::One,
        }
    }
}

impl Strategy {
    /// One point at a time, for a backend that has no choices.
    pub const PLAIN: Self = Self { point_tile: [1, 1], vectors: Vectors::Singly, ..Self::HARDWARE };

    /// A GPU hides latency with threads and with wide loads, and runs out of registers first.
    const HARDWARE: Self = Self {
        point_tile: [4, 2],
        column_tile: [1, 1],
        walks: false,
        vectors: Vectors::Widest,
        teams: true,
        // Drivers put larger arrays in slow scratch memory.
        private_bytes: 64,
        workgroup_bytes: 768,
        lookahead: 96,
        edge_time: 64,
        workgroup_size: 256,
        tile_code: 1000,
        registers: 72,
        least_invocations: 1 << 18,
        lanes: None,
        cache_bytes: 0,
    };

    /// What only a GPU gains from is left out.
    const ON_HOST: Self = Self {
        teams: false,
        workgroup_bytes: 0,
        lookahead: 0,
        edge_time: u64::MAX,
        registers: u64::MAX,
        ..Self::HARDWARE
    };

    /// A software driver pays for every invocation and every access, and has a processor's caches.
    const SOFTWARE: Self = Self {
        point_tile: [2, 4],
        column_tile: [2, 1],
        walks: false,
        vectors: Vectors::Packed,
        private_bytes: 16 << 10,
        workgroup_size: 128,
        tile_code: 4000,
        least_invocations: 1 << 10,
        ..Self::ON_HOST
    };

    /// The lanes run along I, so tiles can only share work along J.
    const PROCESSOR: Self = Self {
        point_tile: [1, 2],
        vectors: Vectors::Singly,
        private_bytes: 1 << 20,
        tile_code: 1000,
        least_invocations: 1,
        cache_bytes: 1 << 20,
        ..Self::ON_HOST
    };

    /// The default for `target`, and then the others that the tuner tries.
    pub fn candidates(target: &Target) -> Vec<Self> {
        match target.machine {
            Machine::Gpu => Self::for_shaders(Self::HARDWARE),
            // These old versions of Mesa take minutes and gigabytes to compile 10 KiB of arrays.
            Machine::SoftwareDriver if target.caps_loops => {
                Self::for_shaders(Self { private_bytes: 2 << 10, ..Self::SOFTWARE })
            }
            Machine::SoftwareDriver => Self::for_shaders(Self::SOFTWARE),
            Machine::Processor => Self::for_machine_code(Self::PROCESSOR),
        }
    }

    fn for_machine_code(default: Self) -> Vec<Self> {
        let bold = Self { tile_code: 4 * default.tile_code, ..default };
        let with = |rows, lanes| Self { point_tile: [1, rows], lanes: Some(lanes), ..bold };
        vec![
            default,
            with(1, 4),
            with(1, 8),
            with(1, 16),
            with(2, 4),
            with(4, 4),
            Self { cache_bytes: default.cache_bytes / 4, ..default },
            Self { cache_bytes: default.cache_bytes * 4, ..default },
        ]
    }

    fn for_shaders(default: Self) -> Vec<Self> {
        // Whether a tile is too large, or leaves too few invocations, is for the clock to say.
        let embolden = |modest: Self| Self {
            tile_code: 4 * modest.tile_code,
            registers: modest.registers.saturating_mul(3),
            least_invocations: 1,
            ..modest
        };
        let bold = embolden(default);
        let tiles =
            |point_tile, column_tile, vectors| Self { point_tile, column_tile, vectors, ..bold };
        let plain = tiles([1, 1], [1, 1], Vectors::Singly);
        vec![
            default,
            plain,
            Self {
                walks: true,
                teams: false,
                private_bytes: 0,
                workgroup_bytes: 0,
                workgroup_size: 64,
                ..plain
            },
            tiles([1, 4], [1, 2], Vectors::Singly),
            tiles([4, 1], [4, 1], Vectors::Widest),
            Self { walks: true, ..tiles([4, 2], [2, 1], Vectors::Widest) },
            tiles([4, 4], [2, 2], default.vectors),
            // All that hardware does, on any domain, so that any driver can test it.
            Self { edge_time: 0, private_bytes: 0, ..embolden(Self::HARDWARE) },
        ]
    }
}
