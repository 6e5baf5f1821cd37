/* Registers the functions of rust/src/lib.rs with R. */

#include <stdint.h>

#include <Rinternals.h>
#include <R_ext/Rdynload.h>

SEXP savvy_run__ffi(SEXP, SEXP, SEXP, SEXP);
SEXP savvy_parts__ffi(SEXP);
SEXP savvy_save__ffi(SEXP, SEXP, SEXP);
SEXP savvy_files__ffi(SEXP, SEXP, SEXP);
SEXP savvy_options__ffi(void);

/* R must not jump over Rust's frames, so savvy returns a failure, with the lowest bit of the pointer set.
   It is then a message, or a jump to go on with. */
static SEXP checked(SEXP result) {
    SEXP failure = (SEXP)((uintptr_t)result & ~(uintptr_t)1);
    if (failure == result) return result;
    if (TYPEOF(failure) == CHARSXP) Rf_errorcall(R_NilValue, "%s", CHAR(failure));
    R_ContinueUnwind(failure);
}

static SEXP run(SEXP verb, SEXP inputs, SEXP options, SEXP listener) {
    return checked(savvy_run__ffi(verb, inputs, options, listener));
}

static SEXP parts(SEXP handle) {
    return checked(savvy_parts__ffi(handle));
}

static SEXP save(SEXP handle, SEXP options, SEXP listener) {
    return checked(savvy_save__ffi(handle, options, listener));
}

static SEXP files(SEXP handle, SEXP of_report, SEXP listener) {
    return checked(savvy_files__ffi(handle, of_report, listener));
}

static SEXP options(void) {
    return checked(savvy_options__ffi());
}

static const R_CallMethodDef routines[] = {
    {"run", (DL_FUNC)&run, 4},     {"parts", (DL_FUNC)&parts, 1},     {"save", (DL_FUNC)&save, 3},
    {"files", (DL_FUNC)&files, 3}, {"options", (DL_FUNC)&options, 0}, {NULL, NULL, 0},
};

void R_init_rootward(DllInfo *library) {
    R_registerRoutines(library, NULL, routines, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}
