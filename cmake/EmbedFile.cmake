# cmake -DINPUT=file -DOUTPUT=file.cpp -DVARIABLE=name -P EmbedFile.cmake
# Writes a C++ source that defines graft::VARIABLE as a std::string_view of the file's bytes.
file(SIZE "${INPUT}" size)
file(READ "${INPUT}" digits HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
file(WRITE "${OUTPUT}" "#include <string_view>
namespace graft {
extern const std::string_view ${VARIABLE}(\"${escaped}\", ${size});
}
")
