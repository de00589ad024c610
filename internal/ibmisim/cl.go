package ibmisim

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jrnsync/jrnsync/capture/journal"
	"github.com/jrnsync/jrnsync/internal/ibmisim/db2"
)

var clParameter = regexp.MustCompile(`(\w+)\(([^)]*)\)`)

// exitProgram is only listed. What it would do is built into [Journal.DeleteReceiver].
type exitProgram struct {
	point, number string
	program       db2.Name
}

func objectName(qualified string) db2.Name {
	library, object, _ := strings.Cut(qualified, "/")
	return db2.Name{Schema: library, Object: object}
}

// runCL runs a command whose parameters are given by keyword.
func (s *System) runCL(command string) error {
	name, rest, _ := strings.Cut(strings.ToUpper(strings.TrimSpace(command)), " ")
	parameters := map[string]string{}
	for _, match := range clParameter.FindAllStringSubmatch(rest, -1) {
		parameters[match[1]] = strings.TrimSpace(match[2])
	}
	switch name = strings.TrimPrefix(name, "QSYS/"); name {
	case "CHGJRN":
		return s.changeJournal(parameters)
	case "DLTJRNRCV":
		receiver := objectName(parameters["JRNRCV"])
		for _, j := range s.journals {
			if j.find(journal.Receiver{Library: receiver.Schema, Name: receiver.Object}) >= 0 {
				return j.deleteReceiver(receiver.Object, strings.Contains(parameters["DLTOPT"], "*IGNEXITPGM"))
			}
		}
		return Escape("CPF2105: Object " + parameters["JRNRCV"] + " not found.")
	case "ADDPFM", "CLRPFM", "RGZPFM":
		return s.changeMember(name, parameters)
	case "CRTLIB":
		return s.createLibrary(parameters["LIB"])
	case "ADDEXITPGM":
		s.exits = append(s.exits, exitProgram{parameters["EXITPNT"], parameters["PGMNBR"], objectName(parameters["PGM"])})
		return nil
	case "RMVEXITPGM":
		s.exits = slices.DeleteFunc(s.exits, func(e exitProgram) bool {
			return e.point == parameters["EXITPNT"] && e.number == parameters["PGMNBR"]
		})
		return nil
	}
	return db2.Unsupported("the command " + name)
}

func (s *System) changeJournal(parameters map[string]string) error {
	name := objectName(parameters["JRN"])
	switch j := s.findJournal(name.Schema, name.Object); {
	case j == nil:
		return Escape("CPF9801: Object " + parameters["JRN"] + " not found.")
	case j.options.Remote:
		return Escape("CPF7003: The receivers of a remote journal are changed on its source system.")
	case parameters["JRNRCV"] != "*GEN":
		return db2.Unsupported("CHGJRN without JRNRCV(*GEN)")
	case parameters["SEQOPT"] == "*RESET":
		return j.reset()
	default:
		j.change(false)
		return nil
	}
}

func (s *System) changeMember(command string, parameters map[string]string) error {
	f := s.findFile(objectName(parameters["FILE"]))
	if f == nil {
		return Escape("CPF3142: File " + parameters["FILE"] + " not found.")
	}
	name := strings.TrimPrefix(parameters["MBR"], "*FIRST")
	switch t := f.member(name); {
	case command == "ADDPFM" && (t != nil || name == ""):
		return Escape("CPF7306: Member " + name + " not added to file.")
	case command == "ADDPFM":
		f.addMember(name)
		return nil
	case t == nil:
		return Escape("CPF3141: Member " + name + " not found.")
	case command == "CLRPFM":
		return t.clear(&systemJob)
	default:
		return t.reorganize()
	}
}

func (s *System) exitPrograms(id string) *db2.Relation {
	return snapshot(s, id, func() []exitProgram { return slices.Clone(s.exits) },
		text("EXIT_POINT_NAME", varchar(20), func(e exitProgram) string { return e.point }),
		systemObject("EXIT_PROGRAM_LIBRARY", func(e exitProgram) string { return e.program.Schema }),
		systemObject("EXIT_PROGRAM", func(e exitProgram) string { return e.program.Object }))
}
