//! Demangled and shortened names.

use std::io::Write;
use std::process::{Command, Stdio};

use nexus_testkit::{Build, Llvm, rocrand, source};

use crate::common::{Ask, column};
use crate::nexus;

fn names(text: &str) -> Vec<String> {
    let object =
        Build::device(Llvm::V22, source("names.hip", text)).flags(["-std=c++20"]).code_object();
    column(&nexus!["ls", object].kernels(), "name").into_iter().map(String::from).collect()
}

#[test]
fn names_are_spelled_as_the_gnu_tools_spell_them() {
    let kernels = nexus!["ls", rocrand(), "--target", "gfx803"].kernels();
    let mut filter =
        Command::new("c++filt").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    filter
        .stdin
        .take()
        .unwrap()
        .write_all(column(&kernels, "symbol").join("\n").as_bytes())
        .unwrap();
    let expected = String::from_utf8(filter.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(column(&kernels, "name"), expected.lines().collect::<Vec<_>>());
}

#[test]
fn half_precision_and_modern_templates_get_their_names() {
    let text = r#"
        extern "C" __global__ void f(int *) {}
        __global__ void axpy(const _Float16 *, _Float16 *, _Float16, _Float16 *) {}
        __global__ void brain(const __bf16 *, __bf16) {}
        __global__ void named_DF16_(int *) {}
        template <class T> concept Small = sizeof(T) < 8;
        template <Small T> __global__ void constrained(T *) {}
        template __global__ void constrained(_Float16 *);
        namespace lib { template <class T> concept Any = true; struct Tag {}; }
        template <lib::Any T, lib::Any U> __global__ void scoped(T *, U, lib::Tag *, T *) {}
        template __global__ void scoped(__bf16 *, lib::Tag, lib::Tag *, __bf16 *);
        template <auto N> __global__ void automatic(__bf16 *) {}
        template __global__ void automatic<3>(__bf16 *);
        template <class T> requires Small<T> __global__ void required(T *, T *) {}
        template __global__ void required(float *, float *);"#;
    let expected = [
        "f",
        "axpy(_Float16 const*, _Float16*, _Float16, _Float16*)",
        "brain(__bf16 const*, __bf16)",
        "named_DF16_(int*)",
        "void constrained<_Float16>(_Float16*)",
        "void scoped<__bf16, lib::Tag>(__bf16*, lib::Tag, lib::Tag*, __bf16*)",
        "void automatic<3>(__bf16*)",
        "void required<float>(float*, float*)",
    ];
    assert_eq!(names(text), expected);
}

#[test]
fn a_huge_name_is_shortened_and_the_full_one_is_at_hand() {
    let arguments: Vec<_> =
        (0..80).map(|n| format!("library::detail::tile_number_{n}<{n}>")).collect();
    let tiles: String =
        (0..80).map(|n| format!("template <int> struct tile_number_{n};")).collect();
    let text = format!(
        "namespace library::detail {{ {tiles} template <class...> struct config; }}
         template <class C, class T> __global__ void gemm(T *) {{}}
         template __global__ void gemm<library::detail::config<{}>>(float *);",
        arguments.join(", ")
    );
    let full =
        format!("void gemm<library::detail::config<{} >, float>(float*)", arguments.join(", "));
    assert_eq!(names(&text), [full.as_str()]);
    let object =
        Build::device(Llvm::V22, source("names.hip", text)).flags(["-std=c++20"]).code_object();
    assert!(nexus!["ls", object].text().ends_with("  gemm<config<…>, float>(…)\n"));
    assert!(nexus!["ls", object, "--full-names"].text().contains(&full));
    assert!(nexus!["meta", object].text().starts_with(&full));
}
