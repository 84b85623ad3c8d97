package gitserver

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// LFSAttributes is a .gitattributes that keeps *.bin in Git LFS.
const LFSAttributes = "*.bin filter=lfs diff=lfs merge=lfs -text\n"

// StoreLarge serves content through the batch API of Git LFS, and returns the pointer to commit.
func (s *Server) StoreLarge(content string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.large == nil {
		s.large = map[string]string{}
		s.Mux.HandleFunc("POST /repo.git/info/lfs/objects/batch", s.serveBatch)
		s.Mux.HandleFunc("GET /repo.git/large/{id}", func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			_, _ = io.WriteString(w, s.large[r.PathValue("id")])
		})
	}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	s.large[id] = content
	return Pointer(id, len(content))
}

// Pointer is the file that stands for an object in Git LFS.
func Pointer(id string, size int) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", id, size)
}

func (s *Server) serveBatch(w http.ResponseWriter, r *http.Request) {
	var batch struct {
		Objects []map[string]any `json:"objects"`
	}
	if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, object := range batch.Objects {
		if id := fmt.Sprint(object["oid"]); s.large[id] == "" {
			object["error"] = map[string]any{"code": http.StatusNotFound, "message": "no such object"}
		} else {
			object["actions"] = map[string]any{"download": map[string]string{"href": s.URL + "/large/" + id}}
		}
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	_ = json.NewEncoder(w).Encode(batch)
}
