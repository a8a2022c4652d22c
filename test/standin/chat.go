package standin

import "net/http"

func (a *API) routeChat(mux *http.ServeMux) {}
